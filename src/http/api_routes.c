#include "base/attributes.h"
#include "base/clock.h"
#include "daemon/lookup.h"
#include "http/json_reply.h"
#include "http/routes.h"
#include "session/spans_advice.h"

#include <string.h>

#define CONTROL_TIMEOUT (2 * SECOND)

static json_t *describe_events(const TargetStatus *status, const EventPlan *plan)
{
    json_t *events = json_object();
    for (const NamedEvent *named = named_events(); named->name; named++) {
        if (!(named->events & plan->listed))
            continue;
        g_autofree char *problem = NULL;
        const char *state = target_event_state(status, plan->chosen, named->events, &problem);
        json_object_set_new(events, named->name,
                            json_pack("{ss ss}", "state", state, "message", problem ? problem : ""));
    }
    return events;
}

Reply route_events(G_GNUC_UNUSED const Request *request, G_GNUC_UNUSED const char *rest)
{
    GString *array = g_string_new(NULL);
    for (const NamedEvent *named = named_events(); named->name; named++) {
        const EventType *type = &event_types[named->first];
        json_reply_add(array, json_pack("{ss ss ss ss sb}", "name", named->name, "title", type->title, "profile",
                                        profile_type_showing(named->events)->name, "unit",
                                        type->weight.type ? type->weight.unit : "count", "snapshot",
                                        event_is_snapshot(named->first)));
    }
    return reply_json_array(array);
}

static json_t *describe_older_code(const TargetStatus *status)
{
    g_autoptr(Window) totals = status->recording ? recording_copy_times(status->recording) : NULL;
    Precision precision = totals ? totals->precision : (Precision){ 0 };
    g_autofree char *advice = target_precision_advice(precision, status->progress.inlining_switched_off);
    return json_pack("{sf ss}", "share", (double)precision.in_older_code / (double)MAX(precision.in_compiled_code, 1),
                     "message", advice ? advice : "");
}

static json_t *describe_spans(const TargetStatus *status, const Settings *settings)
{
    SpansStatus spans = spans_advice(status, settings);
    return json_pack("{ss ss ss}", "state", spans_state_name(spans.state), "tracer", spans.tracer ? spans.tracer : "",
                     "message", spans.message);
}

static json_t *describe_target(Target *target, const SessionContext *sidecar)
{
    g_auto(TargetStatus) status = target_status(target);
    const Resource *resource = status.resource;
    bool has_exited = status.state == TARGET_EXITED;
    return json_pack("{ss si ss ss ss ss ss ss ss so ss? so so so}", "id", resource->id, "pid", resource->pid, "name",
                     resource->name, "service_name", resource->service_name, "service_version",
                     resource_version(resource), "java_version", resource->java_version ? resource->java_version : "",
                     "state", target_state_name(status.state), "reason", refusal_name(status.reason), "message",
                     status.message, "exited_at", has_exited ? json_unix_seconds(status.exited_at) : json_null(),
                     "exit_cause", has_exited ? exit_cause_names[status.exit_cause] : NULL, "events",
                     describe_events(&status, &sidecar->plan), "older_code", describe_older_code(&status), "spans",
                     describe_spans(&status, sidecar->settings));
}

Reply route_targets(const Request *request, G_GNUC_UNUSED const char *rest)
{
    g_autoptr(GPtrArray) targets = registry_targets(request->daemon->registry);
    GString *array = g_string_new(NULL);
    for (guint i = 0; i < targets->len; i++)
        json_reply_add(array, describe_target(targets->pdata[i], &request->daemon->context));
    return reply_json_array(array);
}

Reply route_discovery(const Request *request, G_GNUC_UNUSED const char *rest)
{
    if (!request->host || !*request->host ||
        request->host[strspn(request->host, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_:[]")])
        return reply_error(HTTP_BAD_REQUEST,
                           "the Host header must be the address at which scrapers reach this sidecar");
    g_autoptr(GPtrArray) targets = registry_targets(request->daemon->registry);
    GString *array = g_string_new(NULL);
    for (guint i = 0; i < targets->len; i++) {
        g_auto(TargetStatus) status = target_status(targets->pdata[i]);
        const Resource *resource = status.resource;
        g_autofree char *pid = g_strdup_printf("%d", resource->pid);
        /* Before 2.1, Pyroscope makes a series of each trace id. */
        const Settings *settings = request->daemon->context.settings;
        const char *ids = settings_want_spans(settings) && !settings->pyroscope_trace_ids ? "span" : NULL;
        if (status.state == TARGET_PROFILING)
            json_reply_add(array, json_pack("{s[s] s{ss ss ss ss ss ss*}}", "targets", request->host, "labels",
                                            "__scheme__", request->secure ? "https" : "http", "__param_target",
                                            resource->id, "instance", resource->id, "service_name",
                                            resource->service_name, "pid", pid, "__param_ids", ids));
    }
    return reply_json_array(array);
}

Reply route_control(const Request *request, const char *rest)
{
    static const char *const actions[] = {
        [COMMAND_RESUME] = "/resume", [COMMAND_PAUSE] = "/pause", [COMMAND_DETACH] = "/detach"
    };
    g_autofree char *name = g_strndup(rest, strcspn(rest, "/"));
    CommandKind kind = 0;
    while (kind < G_N_ELEMENTS(actions) && strcmp(rest + strlen(name), actions[kind]) != 0)
        kind++;
    bool counts_heap = strcmp(rest + strlen(name), "/heap") == 0;
    if (kind == G_N_ELEMENTS(actions) && !counts_heap)
        return reply_error(HTTP_NOT_FOUND,
                           "there is no such action; the path must end in /pause, /resume, /detach or /heap");
    g_autoptr(GError) error = NULL;
    g_autoptr(Target) target = query_find_target(request->daemon->registry, name, &error);
    if (!target)
        return reply_query_error(error);
    g_auto(TargetStatus) status = target_status(target);
    if (status.state == TARGET_EXITED || status.is_stored || status.resource->pid == 0)
        return reply_error(HTTP_CONFLICT, "target %s is not a running JVM", status.resource->id);
    if (counts_heap &&
        (parameters_get(request->parameters, "paths") || parameters_get(request->parameters, "instances")))
        return route_heap_objects(request, target);
    if (counts_heap)
        return route_count_heap(request, target);

    target_ask(target, kind, CONTROL_TIMEOUT, request->cancellation);
    return reply_json(describe_target(target, &request->daemon->context));
}
