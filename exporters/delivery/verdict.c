#include "exporters/delivery/verdict.h"

#include "base/clock.h"
#include "exporters/gzip.h"
#include "otlp_common.pb-c.h"

#include <inttypes.h>
#include <string.h>

enum { WORDS_LIMIT = 2000, GRPC_PREFIX_BYTES = 5, GRPC_RESOURCE_EXHAUSTED = 8, LONGEST_DELAY_SECONDS = 3600 };
/* Cancelled, deadline exceeded, aborted, out of range, unavailable, data loss. */
enum { GRPC_RETRIED = 1 << 1 | 1 << 4 | 1 << 10 | 1 << 11 | 1 << 14 | 1 << 15 };

void answer_take_header(Answer *answer, const char *line, size_t length)
{
    const struct {
        const char *start;
        char **value;
    } wanted[] = {
        { "grpc-status:", &answer->grpc_status },
        { "grpc-message:", &answer->grpc_message },
        { "grpc-status-details-bin:", &answer->grpc_details },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++) {
        size_t skipped = strlen(wanted[i].start);
        if (length >= skipped && g_ascii_strncasecmp(line, wanted[i].start, skipped) == 0) {
            g_free(*wanted[i].value);
            *wanted[i].value = g_strstrip(g_strndup(line + skipped, length - skipped));
        }
    }
}

void answer_clear(Answer *answer)
{
    g_byte_array_unref(answer->body);
    g_free(answer->grpc_status);
    g_free(answer->grpc_message);
    g_free(answer->grpc_details);
}

/* A partial success is never retried. With nothing rejected, its message is a warning. */
static Verdict judge_success(const uint8_t *body, size_t length)
{
    Verdict verdict = { .kind = VERDICT_ACCEPTED };
    Otlp__ExportResponse *response = length ? otlp__export_response__unpack(NULL, length, body) : NULL;
    const Otlp__PartialSuccess *partial = response ? response->partial_success : NULL;
    if (partial && partial->rejected > 0)
        verdict = (Verdict){ VERDICT_REJECTED, 0,
                             g_strdup_printf("%" PRId64 " items were rejected: %.*s", partial->rejected, WORDS_LIMIT,
                                             partial->error_message) };
    else if (partial && *partial->error_message)
        verdict.words = g_strndup(partial->error_message, WORDS_LIMIT);
    if (response)
        otlp__export_response__free_unpacked(response, NULL);
    return verdict;
}

static Verdict judge_http(const Answer *answer)
{
    const GByteArray *body = answer->body;
    long status = answer->status;
    if (status / 100 == 2)
        return judge_success(body->data, answer->kind == ANSWER_PYROSCOPE ? 0 : body->len);
    bool as_status = body->len > 0 && (body->data[0] == 0x08 || body->data[0] == 0x12);
    Otlp__Status *parsed = as_status ? otlp__status__unpack(NULL, body->len, body->data) : NULL;
    g_autofree char *said = parsed ? g_strndup(parsed->message, WORDS_LIMIT)
                                   : g_strndup(body->len ? (const char *)body->data : "", MIN(body->len, WORDS_LIMIT));
    if (parsed)
        otlp__status__free_unpacked(parsed, NULL);
    bool retry = status == 429 || status == 502 || status == 503 || status == 504;
    return (Verdict){ retry ? VERDICT_RETRY : VERDICT_REJECTED, retry ? answer->retry_after : 0,
                      g_strdup_printf("HTTP %ld%s%s", status, *g_strstrip(said) ? ": " : "", said) };
}

/* The delay of a RetryInfo among the details, or -1. */
static int64_t grpc_retry_delay(const char *details)
{
    g_autofree char *padded =
        g_strconcat(details ? details : "", &"==="[details ? (strlen(details) + 3) % 4 : 3], NULL);
    gsize length;
    g_autofree guchar *bytes = g_base64_decode(padded, &length);
    Otlp__Status *status = otlp__status__unpack(NULL, length, bytes);
    int64_t delay = -1;
    for (size_t i = 0; status && i < status->n_details; i++) {
        const Otlp__Detail *detail = status->details[i];
        Otlp__RetryInfo *info = g_str_has_suffix(detail->type_url, "/google.rpc.RetryInfo")
                                    ? otlp__retry_info__unpack(NULL, detail->value.len, detail->value.data)
                                    : NULL;
        if (!info)
            continue;
        delay = info->delay
                    ? CLAMP(info->delay->seconds, 0, LONGEST_DELAY_SECONDS) * SECOND + MAX(info->delay->nanos, 0)
                    : 0;
        otlp__retry_info__free_unpacked(info, NULL);
    }
    if (status)
        otlp__status__free_unpacked(status, NULL);
    return delay;
}

/* Go's servers answer in the encoding of the request. */
static Verdict judge_grpc_success(const GByteArray *frame)
{
    if (frame->len <= GRPC_PREFIX_BYTES)
        return judge_success(NULL, 0);
    g_autoptr(GBytes) sent = g_bytes_new_static(frame->data + GRPC_PREFIX_BYTES, frame->len - GRPC_PREFIX_BYTES);
    g_autoptr(GBytes) message = frame->data[0] ? gzip_expand(sent) : g_bytes_ref(sent);
    return message ? judge_success(g_bytes_get_data(message, NULL), g_bytes_get_size(message)) : judge_success(NULL, 0);
}

static Verdict judge_grpc(const Answer *answer)
{
    guint64 code;
    if (!answer->grpc_status || !g_ascii_string_to_unsigned(answer->grpc_status, 10, 0, 30, &code, NULL))
        return answer->status / 100 == 2
                   ? (Verdict){ VERDICT_RETRY, 0, g_strdup("the answer has no gRPC status; is that a gRPC port?") }
                   : judge_http(answer);
    if (code == 0)
        return judge_grpc_success(answer->body);
    int64_t delay = grpc_retry_delay(answer->grpc_details);
    bool retry = (GRPC_RETRIED >> code & 1) || (code == GRPC_RESOURCE_EXHAUSTED && delay >= 0);
    const char *sent = answer->grpc_message ? answer->grpc_message : "";
    g_autofree char *said = g_uri_unescape_string(sent, NULL);
    return (Verdict){ retry ? VERDICT_RETRY : VERDICT_REJECTED, MAX(delay, 0),
                      g_strdup_printf("gRPC status %" PRIu64 ": %.*s", code, WORDS_LIMIT, said ? said : sent) };
}

Verdict verdict_of(const Answer *answer)
{
    Verdict verdict = answer->kind == ANSWER_OTLP_GRPC ? judge_grpc(answer) : judge_http(answer);
    verdict.delay = CLAMP(verdict.delay, 0, LONGEST_DELAY_SECONDS * SECOND);
    return verdict;
}
