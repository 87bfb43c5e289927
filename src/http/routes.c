#include "http/routes.h"

#include "base/clock.h"
#include "daemon/lookup.h"
#include "http/access.h"

#include <string.h>

static Reply route_health(const Request *request, G_GNUC_UNUSED const char *rest)
{
    g_autoptr(GError) error = NULL;
    return registry_check_health(request->daemon->registry, &error)
               ? reply_with(PLAIN_TEXT, g_bytes_new_static("ok\n", strlen("ok\n")))
               : reply_error(HTTP_UNAVAILABLE, "%s", error->message);
}

static Reply route_metrics(const Request *request, G_GNUC_UNUSED const char *rest)
{
    const char *name = parameters_get(request->parameters, "target");
    g_autoptr(GError) error = NULL;
    g_autoptr(Target) target = name ? query_find_target(request->daemon->registry, name, &error) : NULL;
    if (error)
        return reply_query_error(error);
    g_autoptr(Metrics) metrics = daemon_metrics(request->daemon, target);
    return reply_with("text/plain; version=0.0.4; charset=utf-8", prometheus_encode(metrics));
}

typedef struct {
    const char *method;
    const char *path; /* a star at its end takes any rest */
    Route *run;
    Right right;
} RouteRow;

static const RouteRow rows[] = {
    { "GET", "/healthz", route_health, RIGHT_NONE },
    { "GET", "/metrics", route_metrics, RIGHT_NONE },
    { "GET", "/", route_page, RIGHT_READ },
    { "GET", "/debug/pprof", route_index, RIGHT_READ },
    { "GET", "/debug/pprof/", route_index, RIGHT_READ },
    { "GET", "/debug/pprof/*", route_profile, RIGHT_READ },
    { "GET", "/api/v1/targets", route_targets, RIGHT_READ },
    { "GET", "/api/v1/events", route_events, RIGHT_READ },
    { "GET", "/api/v1/windows", route_windows, RIGHT_READ },
    { "GET", "/api/v1/timeline", route_timeline, RIGHT_READ },
    { "GET", "/api/v1/thread-names/*", route_thread_names, RIGHT_READ },
    { "GET", "/api/v1/discovery", route_discovery, RIGHT_READ },
    { "POST", "/api/v1/targets/*", route_control, RIGHT_CONTROL },
    { "GET", "/api/v1/collections", route_collections, RIGHT_READ },
    { "GET", "/api/v1/collections/*", route_collections, RIGHT_READ },
    { "POST", "/api/v1/collections/*", route_change_collection, RIGHT_CONTROL },
    { "DELETE", "/api/v1/collections/*", route_remove_collection, RIGHT_CONTROL },
    { "GET", "/api/v1/probes", route_probes, RIGHT_READ },
    { "GET", "/api/v1/probes/*", route_probes, RIGHT_READ },
    { "POST", "/api/v1/probes", route_add_probes, RIGHT_CONTROL },
    { "DELETE", "/api/v1/probes", route_remove_probes, RIGHT_CONTROL },
    { "DELETE", "/api/v1/probes/*", route_remove_probes, RIGHT_CONTROL },
    { "GET", "/api/v1/classes", route_classes, RIGHT_READ },
    { "GET", "/api/v1/endpoints", route_endpoints, RIGHT_READ },
    { "GET", "/api/v1/requests", route_requests, RIGHT_READ },
    { "GET", "/api/v1/memory", route_memory, RIGHT_READ },
    { "GET", "/api/v1/pauses", route_pauses, RIGHT_READ },
    { "GET", "/api/v1/findings", route_findings, RIGHT_READ },
};

static Reply run(const RouteRow *row, const Request *request, const char *rest)
{
    const SessionContext *context = &request->daemon->context;
    if (row->right != RIGHT_NONE && request->daemon->settings_are_wrong)
        return reply_error(HTTP_UNAVAILABLE, "the sidecar idles, because a setting is wrong; its log says which");
    Reply refusal;
    return access_check(context->settings, request, row->right, &refusal) ? row->run(request, rest) : refusal;
}

static Reply find_and_run(const Request *request)
{
    const char *method = strcmp(request->method, "HEAD") == 0 ? "GET" : request->method;
    g_autoptr(GString) allowed = g_string_new(NULL);
    for (const RouteRow *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        size_t length = strcspn(row->path, "*");
        if (strncmp(request->path, row->path, length) != 0 || (!row->path[length] && request->path[length]))
            continue;
        if (strcmp(row->method, method) == 0)
            return run(row, request, request->path + length);
        if (!strstr(allowed->str, row->method))
            g_string_append_printf(allowed, "%s%s%s", allowed->len ? ", " : "", row->method,
                                   *row->method == 'G' ? ", HEAD" : "");
    }
    if (allowed->len == 0)
        return reply_error(HTTP_NOT_FOUND, "there is no such route; /debug/pprof/ lists them");
    Reply reply = reply_error(HTTP_BAD_METHOD, "this route takes %s", allowed->str);
    reply_header(&reply, "Allow", allowed->str);
    return reply;
}

/* The page tells the sidecar's replies from a proxy's by these, and notices a restart. */
Reply routes_answer(const Request *request)
{
    static char *run_id;
    if (g_once_init_enter(&run_id))
        g_once_init_leave(&run_id, g_uuid_string_random());
    Reply reply = find_and_run(request);
    reply_header(&reply, "X-Sidelight-Run", run_id);
    reply_time_header(&reply, "X-Sidelight-Now", clock_now());
    return reply;
}
