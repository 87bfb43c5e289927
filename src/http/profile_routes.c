#include "base/clock.h"
#include "base/lock.h"
#include "base/text.h"
#include "http/profile_request.h"
#include "http/routes.h"

#include <inttypes.h>

enum { WAITING_LIMIT = 64 };

static void add_time_header(Reply *reply, const char *name, int64_t time)
{
    int64_t unix_time = clock_to_unix(time);
    g_autofree char *text =
        g_strdup_printf("%" PRId64 ".%03" PRId64, unix_time / SECOND, unix_time % SECOND / MILLISECOND);
    reply_header(reply, name, text);
}

static Reply answer(const Request *request, ProfileRequest *wanted)
{
    wanted->query.wait_until = request->wait_until;
    wanted->query.context = request->context;
    g_autoptr(GError) error = NULL;
    g_autoptr(Finding) finding = query_find(request->fleet, &wanted->query, &error);
    if (!finding)
        return reply_query_error(error);
    /* One at a time, which bounds the memory and the CPU that clients can take. */
    static GMutex building;
    LOCK_SCOPE(&building);
    if (!request->wait_until(0, request->context))
        return reply_error(HTTP_UNAVAILABLE, "the request was abandoned");
    g_autoptr(Profile) profile = finding_build_profile(finding);
    profile->shown_column = wanted->column;
    Reply reply = reply_with(wanted->format->content_type, wanted->format->encode(profile));
    if (!reply.body)
        return reply_error(HTTP_BAD_REQUEST, "as %s this is more than %d MiB; ask for a shorter range, or for pprof",
                           wanted->format->name, TEXT_LIMIT >> 20);
    add_time_header(&reply, "X-Sidelight-From", profile->start);
    add_time_header(&reply, "X-Sidelight-To", profile->end);
    return reply;
}

static Reply no_such_profile(const GArray *types, const char *name)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < types->len; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "", g_array_index(types, ProfileType, i).name);
    return reply_error(
        HTTP_NOT_FOUND, "there is no profile \"%s\"; choose from: %s%s", name, names->str,
        text_index(name, event_choices) >= CHOICE_FIRST_COUNTER ? "; a perf event must be in the events setting" : "");
}

Reply route_profile(const Request *request, const char *rest)
{
    const GArray *types = fleet_services(request->fleet)->profile_types;
    const ProfileType *type = profile_type_find(types, rest);
    if (!type)
        return no_such_profile(types, rest);
    ProfileRequest wanted;
    g_autoptr(GError) error = NULL;
    if (!profile_request_parse(&wanted, type, request->parameters, clock_now(), &error))
        return reply_error(HTTP_BAD_REQUEST, "%s", error->message);
    static _Atomic int waiting;
    Reply reply =
        ++waiting > WAITING_LIMIT
            ? reply_error(HTTP_TOO_MANY, "%d profile requests are in progress, which is the limit; try again soon",
                          WAITING_LIMIT)
            : answer(request, &wanted);
    waiting--;
    return reply;
}

Reply route_index(const Request *request, G_GNUC_UNUSED const char *rest)
{
    const GArray *types = fleet_services(request->fleet)->profile_types;
    GString *page = g_string_new("Sidelight " SIDELIGHT_VERSION "\n\n");
    for (guint i = 0; i < types->len; i++)
        g_string_append_printf(page, "/debug/pprof/%-18s%s\n", g_array_index(types, ProfileType, i).name,
                               g_array_index(types, ProfileType, i).description);
    g_string_append(
        page,
        "\nAdd ?seconds=10 for the coming time or ?from=-5m for the past, and &format=summary to read it here.\n\n"
        "/api/v1/targets                the JVMs, and why any is not profiled\n"
        "/api/v1/windows                what history holds\n"
        "/api/v1/discovery              the JVMs, for scrapers\n"
        "/metrics\n"
        "/healthz\n");
    return reply_with(PLAIN_TEXT, g_string_free_to_bytes(page));
}
