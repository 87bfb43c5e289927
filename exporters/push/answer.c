#include "exporters/push/answer.h"

#include "base/gzip.h"
#include "otlp_common.pb-c.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

enum { MESSAGE_LIMIT = 2000, GRPC_PREFIX_BYTES = 5, GRPC_RESOURCE_EXHAUSTED = 8 };
/* Cancelled, deadline exceeded, aborted, out of range, unavailable, data loss. */
enum { GRPC_RETRIED = 1 << 1 | 1 << 4 | 1 << 10 | 1 << 11 | 1 << 14 | 1 << 15 };

void answer_clear(Answer *answer)
{
    g_byte_array_unref(answer->body);
    g_free(answer->content_type);
    g_free(answer->grpc_status);
    g_free(answer->grpc_message);
    g_free(answer->grpc_details);
}

/* A partial success is never retried. With nothing rejected, its message is a warning. */
static ExportResult interpret_partial_success(int64_t rejected, const char *message)
{
    if (rejected > 0)
        return (
            ExportResult){ EXPORT_REJECTED, 0,
                           g_strdup_printf("%" PRId64 " items were rejected: %.*s", rejected, MESSAGE_LIMIT, message) };
    return (ExportResult){ EXPORT_ACCEPTED, 0, *message ? g_strndup(message, MESSAGE_LIMIT) : NULL };
}

/* Returns whether it is an export's response. Some text parses as unknown fields, so those need a declared type. */
static bool read_response(const uint8_t *body, size_t length, bool declared, ExportResult *result)
{
    Otlp__ExportResponse *response = length ? otlp__export_response__unpack(NULL, length, body) : NULL;
    if (!response)
        return length == 0;
    bool known = declared || response->base.n_unknown_fields == 0;
    if (known && response->partial_success)
        *result =
            interpret_partial_success(response->partial_success->rejected, response->partial_success->error_message);
    otlp__export_response__free_unpacked(response, NULL);
    return known;
}

/* OTLP has this encoding too, and a receiver may answer in it. It writes large numbers as text. */
static bool read_json_response(const GByteArray *body, ExportResult *result)
{
    json_auto_t *response = json_loadb((const char *)body->data, body->len, 0, NULL);
    json_t *partial = json_object_get(response, "partialSuccess"), *value;
    if (!json_is_object(response) || json_object_size(response) != (partial != NULL))
        return false;
    int64_t rejected = 0;
    const char *key, *message = json_string_value(json_object_get(partial, "errorMessage"));
    json_object_foreach(partial, key, value)
    {
        if (g_str_has_prefix(key, "rejected"))
            rejected =
                json_is_string(value) ? g_ascii_strtoll(json_string_value(value), NULL, 10) : json_integer_value(value);
    }
    *result = interpret_partial_success(rejected, message ? message : "");
    return true;
}

static bool has_type(const Answer *answer, const char *word)
{
    return answer->content_type && strcasestr(answer->content_type, word);
}

/* The backend has probably never seen the request, so it is kept. */
static ExportResult interpret_foreign_answer(const Answer *answer)
{
    return (
        ExportResult){ EXPORT_RETRY, answer->retry_after,
                       g_strdup_printf("HTTP %ld (%.100s) is not an answer of this protocol; does the URL lead to a "
                                       "sign-in page, a redirect or another service?",
                                       answer->status, answer->content_type ? answer->content_type : "no type") };
}

static ExportResult interpret_http_success(const Answer *answer)
{
    ExportResult result = { EXPORT_ACCEPTED };
    bool declared = has_type(answer, "proto");
    if (answer->is_cut && declared)
        return (ExportResult){ EXPORT_REJECTED, 0, g_strdup("the answer is too large to be read") };
    bool understood =
        !answer->is_cut && (read_response(answer->body->data, answer->body->len, declared, &result) ||
                            (answer->kind == ANSWER_OTLP_HTTP && read_json_response(answer->body, &result)));
    return understood ? result : interpret_foreign_answer(answer);
}

/* Pyroscope's own API answers 500 while its writers are down. OTLP forbids retrying that. */
static bool is_retried(AnswerKind kind, long status)
{
    if (kind == ANSWER_PYROSCOPE)
        return status == 408 || status == 429 || status / 100 == 5;
    return status == 429 || status == 502 || status == 503 || status == 504;
}

static ExportResult interpret_http(const Answer *answer)
{
    const GByteArray *body = answer->body;
    long status = answer->status;
    bool retry = is_retried(answer->kind, status);
    /* A page is a gateway's. But one that refuses this very request would do so again, and hold up the others. */
    if (status / 100 == 3 || (has_type(answer, "html") && !retry && status != 400 && status != 413))
        return interpret_foreign_answer(answer);
    if (status / 100 == 2)
        return interpret_http_success(answer);
    bool as_status = body->len > 0 && (body->data[0] == 0x08 || body->data[0] == 0x12);
    Otlp__Status *parsed = as_status ? otlp__status__unpack(NULL, body->len, body->data) : NULL;
    g_autofree char *said = parsed
                                ? g_strndup(parsed->message, MESSAGE_LIMIT)
                                : g_strndup(body->len ? (const char *)body->data : "", MIN(body->len, MESSAGE_LIMIT));
    if (parsed)
        otlp__status__free_unpacked(parsed, NULL);
    return (ExportResult){ retry ? EXPORT_RETRY : EXPORT_REJECTED, retry ? answer->retry_after : 0,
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
                    ? CLAMP(info->delay->seconds, 0, LONGEST_RETRY_DELAY / SECOND) * SECOND + MAX(info->delay->nanos, 0)
                    : 0;
        otlp__retry_info__free_unpacked(info, NULL);
    }
    if (status)
        otlp__status__free_unpacked(status, NULL);
    return delay;
}

/* Go's servers answer in the encoding of the request. */
static ExportResult interpret_grpc_success(const GByteArray *frame)
{
    if (frame->len <= GRPC_PREFIX_BYTES)
        return (ExportResult){ EXPORT_ACCEPTED };
    g_autoptr(GBytes) sent = g_bytes_new_static(frame->data + GRPC_PREFIX_BYTES, frame->len - GRPC_PREFIX_BYTES);
    g_autoptr(GBytes) message = frame->data[0] ? gzip_expand(sent, GZIP_REQUEST_LIMIT) : g_bytes_ref(sent);
    ExportResult result = { EXPORT_ACCEPTED };
    if (message)
        read_response(g_bytes_get_data(message, NULL), g_bytes_get_size(message), true, &result);
    return result;
}

static ExportResult interpret_grpc(const Answer *answer)
{
    guint64 code;
    if (!answer->grpc_status || !g_ascii_string_to_unsigned(answer->grpc_status, 10, 0, 30, &code, NULL))
        return answer->status / 100 == 2
                   ? (ExportResult){ EXPORT_RETRY, 0, g_strdup("the answer has no gRPC status; is that a gRPC port?") }
                   : interpret_http(answer);
    if (code == 0)
        return interpret_grpc_success(answer->body);
    int64_t delay = grpc_retry_delay(answer->grpc_details);
    bool retry = (GRPC_RETRIED >> code & 1) || (code == GRPC_RESOURCE_EXHAUSTED && delay >= 0);
    const char *sent = answer->grpc_message ? answer->grpc_message : "";
    g_autofree char *said = g_uri_unescape_string(sent, NULL);
    return (ExportResult){ retry ? EXPORT_RETRY : EXPORT_REJECTED, MAX(delay, 0),
                           g_strdup_printf("gRPC status %" PRIu64 ": %.*s", code, MESSAGE_LIMIT, said ? said : sent) };
}

ExportResult answer_interpret(const Answer *answer)
{
    ExportResult result = answer->kind == ANSWER_OTLP_GRPC ? interpret_grpc(answer) : interpret_http(answer);
    result.delay = CLAMP(result.delay, 0, LONGEST_RETRY_DELAY);
    return result;
}
