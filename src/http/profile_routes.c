#include "base/clock.h"
#include "base/text.h"
#include "daemon/lookup.h"
#include "http/readers.h"
#include "http/routes.h"
#include "query/profile_request.h"

#include <inttypes.h>

enum { WAITING_LIMIT = 64 };

typedef struct {
    const ProfileRequest *wanted;
    QueryResult *result;
} Report;

/* Some formats have no place for this. */
static void add_coverage_headers(Reply *reply, const char *prefix, const Profile *profile, const Coverage *coverage)
{
    g_autofree char *from = g_strconcat(prefix, "From", NULL);
    g_autofree char *to = g_strconcat(prefix, "To", NULL);
    reply_time_header(reply, from, coverage->start);
    reply_time_header(reply, to, coverage->end);
    g_autofree char *taken = g_strdup_printf("%" PRId64, coverage->taken[profile_shown_pair(profile)]);
    g_autofree char *intervals =
        g_strdup_printf("%" PRId64 ", %" PRId64, coverage->intervals.finest, coverage->intervals.coarsest);
    const char *const headers[][2] = {
        { "Samples", taken },
        { "Intervals", profile_type_interval_unit(profile->type) && coverage->intervals.finest ? intervals : NULL },
        { "Widened", coverage->widened ? "true" : NULL },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(headers); i++) {
        g_autofree char *name = g_strconcat(prefix, headers[i][0], NULL);
        if (headers[i][1])
            reply_header(reply, name, headers[i][1]);
    }
}

static Reply build_report(Body *body, void *context)
{
    const Report *report = context;
    g_autoptr(GError) error = NULL;
    g_autoptr(Profile) profile = query_result_build_profile(report->result, body->allowance, &error);
    if (!profile)
        return reply_query_error(error);
    profile_request_write(report->wanted, profile, body);
    Reply reply = reply_with(report->wanted->format->content_type, NULL);
    add_coverage_headers(&reply, "X-Sidelight-", profile, &profile->covered);
    if (profile->has_base)
        add_coverage_headers(&reply, "X-Sidelight-Base-", profile, &profile->base);
    return reply;
}

static Reply answer(const Request *request, ProfileRequest *wanted)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(QueryResult) result = query_find(request->daemon, &wanted->query, request->cancellation, &error);
    return result ? readers_build(request, build_report, &(Report){ wanted, result }, SMALLER_REPORT)
                  : reply_query_error(error);
}

/* Events that the settings leave out exist only in collections. */
static bool is_listed(const SessionContext *sidecar, const ProfileType *type)
{
    return !(profile_type_events(type) & (events_where(event_is_perf) | EVENT_BIT(EVENT_CALLS)) &
             ~sidecar->plan.chosen);
}

static Reply no_such_profile(const SessionContext *sidecar, const char *name)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (const ProfileType *type = profile_types(); type->name; type++)
        if (is_listed(sidecar, type))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", type->name);
    const NamedEvent *named = named_event_find(name);
    return reply_error(HTTP_NOT_FOUND, "there is no profile \"%s\"; choose from: %s%s", name, names->str,
                       named && event_is_perf(named->first) ? "; a perf event must be in the events setting" : "");
}

Reply route_profile(const Request *request, const char *rest)
{
    const SessionContext *sidecar = &request->daemon->context;
    const ProfileType *type = profile_type_find(rest);
    if (!type || (!is_listed(sidecar, type) && !parameters_get(request->parameters, "collection")))
        return no_such_profile(sidecar, rest);
    g_auto(ProfileRequest) wanted = { 0 };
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
    GString *page = g_string_new("Sidelight " SIDELIGHT_VERSION "\n\n");
    for (const ProfileType *type = profile_types(); type->name; type++)
        if (is_listed(&request->daemon->context, type))
            g_string_append_printf(page, "/debug/pprof/%-18s%s\n", type->name, type->description);
    g_string_append(
        page, "\nAdd ?seconds=10 for the coming time or ?from=-5m for the past, and &format=summary to read it here,\n"
              "or &format=html for a flame graph.\n\n"
              "/                              the web page\n"
              "/api/v1/targets                the JVMs, and why any is not profiled\n"
              "/api/v1/windows                what history holds\n"
              "/api/v1/timeline               each event's weight over time\n"
              "/api/v1/thread-names/NAME      the threads that a profile has\n"
              "/api/v1/discovery              the JVMs, for scrapers\n"
              "/api/v1/collections            profiles that have been started by name\n"
              "/api/v1/probes                 counts and times of probed methods\n"
              "/api/v1/classes                memory by class\n"
              "/api/v1/endpoints              each endpoint's requests, latency and cost\n"
              "/api/v1/requests               the slow requests\n"
              "/api/v1/memory                 where the resident memory is\n"
              "/api/v1/pauses                 GC pauses, long safepoints and throttling\n"
              "/api/v1/findings               what is wrong, in sentences\n"
              "/metrics\n"
              "/healthz\n");
    return reply_with(PLAIN_TEXT, g_string_free_to_bytes(page));
}
