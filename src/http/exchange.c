#include "http/exchange.h"

#include "base/attributes.h"
#include "base/clock.h"
#include "base/text.h"
#include "model/coverage.h"
#include "query/problem.h"

#include <string.h>

Reply reply_with(const char *content_type, GBytes *body)
{
    return (Reply){ HTTP_OK, content_type, body, NULL };
}

Reply reply_error(unsigned status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    GString *text = g_string_new(NULL);
    text_append_printable(text, message, "");
    Reply reply = { status, PLAIN_TEXT, g_string_free_to_bytes(g_string_append_c(text, '\n')), NULL };
    /* Without this, pprof does not show the text. */
    reply_header(&reply, "X-Go-Pprof", "1");
    if (status == HTTP_TOO_MANY)
        reply_header(&reply, "Retry-After", "1");
    return reply;
}

Reply reply_query_error(const GError *error)
{
    static const unsigned statuses[] = {
        [QUERY_TOO_MANY] = HTTP_TOO_MANY, [QUERY_BAD] = HTTP_BAD_REQUEST,    [QUERY_NOT_FOUND] = HTTP_NOT_FOUND,
        [QUERY_CONFLICT] = HTTP_CONFLICT, [QUERY_NO_JVM] = HTTP_UNAVAILABLE, [QUERY_ABANDONED] = HTTP_UNAVAILABLE,
    };
    return reply_error(statuses[error_code_in(error, QUERY_ERROR, QUERY_BAD)], "%s", error->message);
}

void reply_header(Reply *reply, const char *name, const char *value)
{
    if (!reply->headers)
        reply->headers = attributes_create();
    attributes_set(reply->headers, name, value);
}

void reply_time_header(Reply *reply, const char *name, int64_t time)
{
    g_autofree char *text = text_from_unix_seconds(clock_to_unix(time));
    reply_header(reply, name, text);
}

void reply_coverage_headers(Reply *reply, const GPtrArray *windows, EventSet events)
{
    Coverage coverage = coverage_of((GPtrArray *)(uintptr_t)windows, events);
    reply_time_header(reply, "X-Sidelight-From", coverage.start);
    reply_time_header(reply, "X-Sidelight-To", coverage.end);
}

Reply reply_steal(Reply *reply)
{
    Reply stolen = *reply;
    *reply = (Reply){ 0 };
    return stolen;
}

void reply_clear(Reply *reply)
{
    g_clear_pointer(&reply->body, g_bytes_unref);
    g_clear_pointer(&reply->headers, g_array_unref);
}
