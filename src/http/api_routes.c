#include "base/attributes.h"
#include "base/clock.h"
#include "collector/query.h"
#include "http/routes.h"

#include <jansson.h>
#include <string.h>

#define CONTROL_PATIENCE (2 * SECOND)
enum { DIGITS_TO_THE_MILLISECOND = 14 };

static void append_json(GString *out, json_t *value)
{
    g_autofree char *text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(DIGITS_TO_THE_MILLISECOND));
    g_string_append(out, text);
    json_decref(value);
}

/* Arrays are written one element at a time, so that a long history never exists as a tree. */
static void append_element(GString *array, json_t *element)
{
    g_string_append(array, array->len ? ",\n" : "[\n");
    append_json(array, element);
}

static Reply reply_array(GString *array)
{
    return reply_with("application/json",
                      g_string_free_to_bytes(g_string_append(array, array->len ? "\n]\n" : "[]\n")));
}

static json_t *unix_seconds(int64_t time)
{
    return json_real(in_seconds(clock_to_unix(whole_milliseconds(time))));
}

static json_t *describe_events(const TargetStatus *status, const EventPlan *plan)
{
    json_t *events = json_object();
    for (const NamedEvent *named = plan->named; named < plan->named + plan->named_count; named++) {
        g_autofree char *problem = NULL;
        const char *state = target_event_state(status, plan, named->events, &problem);
        json_object_set_new(events, named->name,
                            json_pack("{ss ss}", "state", state, "message", problem ? problem : ""));
    }
    return events;
}

static json_t *describe_older_code(const TargetStatus *status)
{
    g_autoptr(Window) totals = status->recording ? recording_copy_times(status->recording) : NULL;
    Precision precision = totals ? totals->precision : (Precision){ 0 };
    g_autofree char *advice = target_precision_advice(precision, status->progress.inlining_switched_off);
    return json_pack("{sf ss}", "share", (double)precision.in_older_code / (double)MAX(precision.in_compiled_code, 1),
                     "message", advice ? advice : "");
}

static json_t *describe_target(Target *target, const EventPlan *plan)
{
    g_auto(TargetStatus) status = target_status(target);
    const Subject *subject = status.subject;
    return json_pack("{ss si ss ss ss ss ss ss so so so}", "id", subject->id, "pid", subject->pid, "name",
                     subject->name, "service_name", subject->service_name, "java_version",
                     subject->java_version ? subject->java_version : "", "state", target_state_name(status.state),
                     "reason", refusal_name(status.reason), "message", status.message, "exited_at",
                     status.exited_at ? unix_seconds(status.exited_at) : json_null(), "events",
                     describe_events(&status, plan), "older_code", describe_older_code(&status));
}

Reply route_targets(const Request *request, G_GNUC_UNUSED const char *rest)
{
    g_autoptr(GPtrArray) targets = fleet_targets(request->fleet);
    GString *array = g_string_new(NULL);
    for (guint i = 0; i < targets->len; i++)
        append_element(array, describe_target(targets->pdata[i], &fleet_services(request->fleet)->plan));
    return reply_array(array);
}

static json_t *describe_window(const Window *window, const EventPlan *plan)
{
    Total totals[EVENT_LIMIT];
    window_totals(window, totals);
    json_t *events = json_object();
    for (const NamedEvent *named = plan->named; named < plan->named + plan->named_count; named++) {
        Total sum = { 0 };
        int64_t sampled = 0;
        for (Event event = 0; event < EVENT_LIMIT; event++) {
            if (events_hold(named->events, event)) {
                sum = (Total){ add_saturating(sum.count, totals[event].count),
                               add_saturating(sum.weight, totals[event].weight) };
                sampled = MAX(sampled, window->sampled[event]);
            }
        }
        if (sampled > 0)
            json_object_set_new(events, named->name,
                                json_pack("{sI sI sf}", "count", (json_int_t)sum.count, "weight",
                                          (json_int_t)sum.weight, "sampled_seconds", in_seconds(sampled)));
    }
    return json_pack("{ss so so so}", "target", window->subject->id, "start", unix_seconds(window->start), "end",
                     unix_seconds(window->end), "totals", events);
}

Reply route_windows(const Request *request, G_GNUC_UNUSED const char *rest)
{
    const Services *services = fleet_services(request->fleet);
    g_autoptr(GPtrArray) windows = history_select(services->history, INT64_MIN, INT64_MAX);
    GString *array = g_string_new(NULL);
    for (guint i = 0; i < windows->len; i++)
        append_element(array, describe_window(windows->pdata[i], &services->plan));
    return reply_array(array);
}

Reply route_discovery(const Request *request, G_GNUC_UNUSED const char *rest)
{
    if (!request->host || !*request->host ||
        request->host[strspn(request->host, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_:[]")])
        return reply_error(HTTP_BAD_REQUEST,
                           "the Host header must be the address at which scrapers reach this sidecar");
    g_autoptr(GPtrArray) targets = fleet_targets(request->fleet);
    GString *array = g_string_new(NULL);
    for (guint i = 0; i < targets->len; i++) {
        g_auto(TargetStatus) status = target_status(targets->pdata[i]);
        const Subject *subject = status.subject;
        g_autofree char *pid = g_strdup_printf("%d", subject->pid);
        if (status.state == TARGET_PROFILING)
            append_element(array,
                           json_pack("{s[s] s{ss ss ss ss ss}}", "targets", request->host, "labels", "__scheme__",
                                     request->secure ? "https" : "http", "__param_target", subject->id, "instance",
                                     subject->id, "service_name", subject->service_name, "pid", pid));
    }
    return reply_array(array);
}

static bool is_granted(Target *target, Wish wish)
{
    g_auto(TargetStatus) status = target_status(target);
    if (wish == WISH_PROFILE)
        return status.state == TARGET_PROFILING || status.state == TARGET_EXITED;
    return status.state == TARGET_EXITED ||
           (status.state == TARGET_PAUSED && (status.reason == REFUSAL_DETACHED) == (wish == WISH_DETACH));
}

Reply route_control(const Request *request, const char *rest)
{
    static const char *const actions[] = {
        [WISH_PROFILE] = "/resume", [WISH_PAUSE] = "/pause", [WISH_DETACH] = "/detach"
    };
    g_autofree char *name = g_strndup(rest, strcspn(rest, "/"));
    Wish wish = 0;
    while (wish < G_N_ELEMENTS(actions) && strcmp(rest + strlen(name), actions[wish]) != 0)
        wish++;
    if (wish == G_N_ELEMENTS(actions))
        return reply_error(HTTP_NOT_FOUND, "there is no such action; the path must end in /pause, /resume or /detach");
    g_autoptr(GError) error = NULL;
    g_autoptr(Target) target = query_find_target(request->fleet, name, &error);
    if (!target)
        return reply_query_error(error);
    g_auto(TargetStatus) status = target_status(target);
    if (status.state == TARGET_EXITED || status.subject->pid == 0)
        return reply_error(HTTP_CONFLICT, "target %s is not a running JVM", status.subject->id);
    target_wish(target, wish);
    for (int64_t deadline = clock_now() + CONTROL_PATIENCE; !is_granted(target, wish) && clock_now() < deadline;)
        if (!request->wait_until(clock_now() + 5 * MILLISECOND, request->context))
            break;
    GString *text = g_string_new(NULL);
    append_json(text, describe_target(target, &fleet_services(request->fleet)->plan));
    return reply_with("application/json", g_string_free_to_bytes(g_string_append_c(text, '\n')));
}
