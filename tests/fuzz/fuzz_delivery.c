/* The input is a file of the spool, a gzip stream, and a backend's answer: the values of four headers on a line
 * each, a zero byte, the body. */
#include "base/gzip.h"
#include "exporters/push/answer.h"
#include "exporters/push/spool.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const long statuses[] = { 200, 302, 400, 503 };
    SpoolEntry entry;
    g_assert_true(spool_check(data, size, &entry) != SPOOL_FILE_WHOLE || entry.bytes < size);
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    G_GNUC_UNUSED g_autoptr(GBytes) expanded = gzip_expand(bytes, GZIP_REQUEST_LIMIT);

    g_autofree char *headers = g_strndup((const char *)data, size);
    g_auto(GStrv) lines = g_strsplit(headers, "\n", -1);
    size_t body = MIN(size, strlen(headers) + 1);
    g_auto(Answer) answer = { .body = g_byte_array_append(g_byte_array_new(), data + body, (guint)(size - body)) };
    char **values[] = { &answer.grpc_status, &answer.grpc_message, &answer.grpc_details, &answer.content_type };
    for (size_t i = 0; i < G_N_ELEMENTS(values) && lines[i]; i++)
        *values[i] = *lines[i] ? g_strdup(lines[i]) : NULL;
    for (answer.kind = 0; answer.kind <= ANSWER_PYROSCOPE; answer.kind++) {
        for (size_t i = 0; i < G_N_ELEMENTS(statuses); i++) {
            answer.status = statuses[i];
            ExportResult result = answer_interpret(&answer);
            g_assert_true(result.delay >= 0 && result.delay <= LONGEST_RETRY_DELAY &&
                          (result.message || result.status == EXPORT_ACCEPTED));
            g_free(result.message);
        }
    }
    return 0;
}
