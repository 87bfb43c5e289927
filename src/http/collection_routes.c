#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "config/table.h"
#include "daemon/collections.h"
#include "daemon/lookup.h"
#include "http/json_reply.h"
#include "http/routes.h"

#include <string.h>

#define LONGEST_COLLECTION (7 * 24 * HOUR)

static const char *const known_names[] = {
    "target",         "events",        "seconds",     "cpu.interval", "wall.interval",
    "alloc.interval", "lock.interval", "perf.period", "threshold",    NULL,
};

/* An interval has the name, the form and the bounds of its setting. */
static bool parse_interval(const GArray *parameters, const char *key, EventSet events, RequestedRates *requested,
                           GError **error)
{
    const char *text = parameters_get(parameters, key);
    const Setting *setting = setting_find(key);
    Settings parsed = { 0 };
    if (text && !setting_apply_text(setting, &parsed, text, error)) {
        g_prefix_error(error, "%s: ", key);
        return false;
    }
    for (Event event = 0; event < EVENT_LIMIT; event++)
        if (text && events_hold(events & requested->events, event))
            requested->periods[event] = G_STRUCT_MEMBER(int64_t, &parsed, setting->member);
    return true;
}

static bool parse_events(CollectionRequest *order, const EventPlan *plan, GError **error)
{
    g_auto(GStrv) names = g_strsplit(order->events, ",", -1);
    g_autoptr(GStrvBuilder) methods = g_strv_builder_new();
    for (char **name = names; *name; name++) {
        const NamedEvent *named = event_plan_find(plan, *name);
        if (!named && !strpbrk(*name, "./"))
            return fail(error, "unknown event \"%s\"; did you mean \"%s\"?", *name, text_nearest(*name, event_choices));
        order->requested.events |= named ? named->events : EVENT_BIT(EVENT_CALLS);
        /* Whoever waits for a short profile needs the set rates, whatever the governor has made of them. */
        for (Event event = 0; named && event < EVENT_LIMIT; event++)
            if (events_hold(named->events, event))
                order->requested.periods[event] = plan->periods[event];
        if (!named)
            g_strv_builder_add(methods, *name);
    }
    order->methods = events_hold(order->requested.events, EVENT_CALLS) ? g_strv_builder_end(methods) : NULL;
    return *names || fail(error, "events is empty");
}

static bool parse_order(CollectionRequest *order, const Request *request, GError **error)
{
    const GArray *parameters = request->parameters;
    const char *events = parameters_get(parameters, "events");
    *order = (CollectionRequest){ .requested.insists = true, .events = events ? events : "cpu" };
    RequestedRates *requested = &order->requested;
    return parameters_check_names(parameters, known_names, error) &&
           (g_utf8_validate(order->events, -1, NULL) || fail(error, "events is not UTF-8")) &&
           parse_events(order, &registry_services(request->registry)->plan, error) &&
           parameters_parse_seconds(parameters, LONGEST_COLLECTION, &order->duration, error) &&
           parameters_parse_duration(parameters, "threshold", &order->threshold, error) &&
           parse_interval(parameters, "cpu.interval", EVENT_BIT(EVENT_CPU), requested, error) &&
           parse_interval(parameters, "wall.interval", EVENT_BIT(EVENT_WALL), requested, error) &&
           parse_interval(parameters, "alloc.interval", EVENT_BIT(EVENT_ALLOC) | EVENT_BIT(EVENT_LIVE), requested,
                          error) &&
           parse_interval(parameters, "lock.interval", EVENTS_LOCK, requested, error) &&
           parse_interval(parameters, "perf.period", EVENTS_COUNTERS, requested, error);
}

static json_t *describe_problems(const CollectionStatus *collection, const TargetStatus *status, const EventPlan *plan)
{
    json_t *problems = json_object();
    g_auto(GStrv) names = g_strsplit(collection->events, ",", -1);
    for (char **name = names; *name; name++) {
        const NamedEvent *named = event_plan_find(plan, *name);
        g_autofree char *problem = NULL;
        const char *state = named ? target_event_state(status, named->events, named->events, &problem) : "";
        if (problem)
            json_object_set_new(problems, *name, json_pack("{ss ss}", "state", state, "message", problem));
    }
    return problems;
}

static char *format_period(Event event, int64_t period)
{
    if (event == EVENT_ALLOC || event == EVENT_LIVE)
        return units_format_size(period);
    return events_hold(EVENTS_COUNTERS, event) ? units_format_count(period) : units_format_duration(period);
}

/* A JVM has one rate for an event, and whoever asks for the finest sets it. */
static json_t *describe_finer_rates(const CollectionStatus *collection, const TargetStatus *status,
                                    const EventPlan *plan)
{
    json_t *notes = json_array();
    for (int i = 0; i < NAMED_EVENT_LIMIT && collection->running; i++) {
        EventSet events = plan->named[i].events & collection->requested.events & status->progress.on;
        Event event = events ? (Event)g_bit_nth_lsf(events, -1) : EVENT_CPU;
        if (!events || status->progress.periods[event] >= collection->requested.periods[event])
            continue;
        g_autofree char *in_force = format_period(event, status->progress.periods[event]);
        g_autofree char *asked = format_period(event, collection->requested.periods[event]);
        json_array_append_new(notes, json_sprintf("%s has an interval of %s and not %s, since others need that",
                                                  plan->named[i].name, in_force, asked));
    }
    return notes;
}

static json_t *describe(const CollectionStatus *collection, const EventPlan *plan)
{
    g_auto(TargetStatus) status = target_status(collection->target);
    bool pending = collection->running && (collection->requested.events & ~status.progress.answered);
    return json_pack("{ss ss ss ss ss sf sb so so}", "name", collection->name, "request", collection->request, "target",
                     status.resource->id, "events", collection->events, "state",
                     collection->running ? "running" : "stopped", "seconds", in_seconds(collection->duration),
                     "pending", pending, "problems", describe_problems(collection, &status, plan), "notes",
                     describe_finer_rates(collection, &status, plan));
}

Reply route_collections(const Request *request, const char *rest)
{
    const SessionContext *services = registry_services(request->registry);
    g_autoptr(GArray) list = collections_list(services->collections);
    for (guint i = 0; i < list->len && *rest; i++)
        if (strcmp(g_array_index(list, CollectionStatus, i).name, rest) == 0)
            return reply_json(describe(&g_array_index(list, CollectionStatus, i), &services->plan));
    if (*rest)
        return reply_error(HTTP_NOT_FOUND, "there is no collection \"%s\"; start one first", rest);
    GString *array = g_string_new(NULL);
    for (guint i = 0; i < list->len; i++)
        json_reply_add(array, describe(&g_array_index(list, CollectionStatus, i), &services->plan));
    return reply_json_array(array);
}

static bool start(const Request *request, const char *name, bool resume, GError **error)
{
    CollectionRequest order;
    bool parsed = parse_order(&order, request, error);
    G_GNUC_UNUSED g_auto(GStrv) methods = order.methods;
    g_autofree char *query = parsed ? parameters_encode(request->parameters) : NULL;
    order.request = query;
    g_autoptr(Target) target =
        parsed ? query_find_one_target(request->registry, parameters_get(request->parameters, "target"), error) : NULL;
    return target &&
           collections_start(registry_services(request->registry)->collections, name, target, &order, resume, error);
}

Reply route_change_collection(const Request *request, const char *rest)
{
    g_autofree char *name = g_strndup(rest, strcspn(rest, "/"));
    const char *action = rest + strlen(name);
    bool stops = strcmp(action, "/stop") == 0, resumes = strcmp(action, "/resume") == 0;
    if (!stops && !resumes && strcmp(action, "/start") != 0)
        return reply_error(HTTP_NOT_FOUND, "the path must end in NAME/start, NAME/stop or NAME/resume");
    g_autoptr(GError) error = NULL;
    if (!parameters_check_handle(name, &error))
        return reply_query_error(error);
    bool done = stops ? collections_stop(registry_services(request->registry)->collections, name, &error)
                      : start(request, name, resumes, &error);
    return done ? route_collections(request, name) : reply_query_error(error);
}

Reply route_remove_collection(const Request *request, const char *rest)
{
    g_autoptr(GError) error = NULL;
    return collections_remove(registry_services(request->registry)->collections, rest, &error)
               ? route_collections(request, "")
               : reply_query_error(error);
}
