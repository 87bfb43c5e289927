#include "http/readers.h"

#include "base/lock.h"

enum { LEAST_BUDGET = 48 << 20, BUDGET_OVER_HISTORY = 3, UNREAD_FRACTION = 3, SMALL_REPLY = 128 << 10 };

static _Atomic size_t unread_bytes;

static void forget_reply(void *bytes)
{
    unread_bytes -= g_bytes_get_size(bytes);
    g_bytes_unref(bytes);
}

static GBytes *count_as_unread(GBytes *bytes)
{
    unread_bytes += g_bytes_get_size(bytes);
    return g_bytes_new_with_free_func(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), forget_reply, bytes);
}

Reply readers_build(const Request *request, ReplyBuilder *build, void *context, const char *advice)
{
    static GMutex building;
    LOCK_SCOPE(&building);
    if (cancellation_has_come(request->cancellation))
        return reply_error(HTTP_UNAVAILABLE, "the request was abandoned");
    size_t history_memory = (size_t)request->daemon->context.settings->history_memory;
    size_t budget = MAX(LEAST_BUDGET, BUDGET_OVER_HISTORY * history_memory), unread = unread_bytes;
    Allowance allowance = { budget - MIN(unread, budget) };
    g_autoptr(Body) body = body_create(&allowance);
    /* Slow clients always leave room for building, and for small replies. */
    if (unread > 0)
        body->room = MAX(budget / UNREAD_FRACTION - MIN(unread, budget / UNREAD_FRACTION), SMALL_REPLY);
    g_auto(Reply) reply = build(body, context);
    Content content = reply.status == HTTP_OK ? body_finish(body) : (Content){ NULL };
    if (content.bytes) {
        reply.expanded_size = content.expanded_size;
        reply.body = g_bytes_get_size(content.bytes) > SMALL_REPLY ? count_as_unread(content.bytes) : content.bytes;
    }
    if (reply.body)
        return reply_steal(&reply);
    if (body_is_past_limit(body))
        return reply_error(HTTP_BAD_REQUEST, "the reply would be more than %d MiB; %s", TEXT_LIMIT >> 20, advice);
    if (unread > 0)
        return reply_error(HTTP_TOO_MANY, "other clients have not read their large replies yet; try again soon");
    return reply_error(HTTP_BAD_REQUEST, "making the reply would take more than the %zu MiB that readers have; %s",
                       budget >> 20, advice);
}
