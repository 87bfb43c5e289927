#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "config/lacking_events.h"
#include "config/table.h"
#include "daemon/collections.h"
#include "daemon/lookup.h"
#include "exporters/formats/report_text.h"
#include "http/json_reply.h"
#include "http/routes.h"

#include <string.h>

#define LONGEST_COLLECTION (7 * 24 * HOUR)

static bool check_names(const GArray *parameters, GError **error)
{
    const char *names[4 + EVENT_LIMIT + 1] = { "target", "events", "seconds" };
    int count = 3;
    for (Event event = 0; event < EVENT_LIMIT; event++)
        if (event_with_setting_of(event) == event)
            names[count++] = event_types[event].interval.key;
    names[count] = "threshold";
    return parameters_check_names(parameters, names, error);
}

/* An interval has the name, the form and the bounds of its setting. */
static bool parse_intervals(const GArray *parameters, RequestedRates *requested, GError **error)
{
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        const char *key = event_types[event].interval.key, *text = key ? parameters_get(parameters, key) : NULL;
        Settings parsed = { 0 };
        if (text && !setting_apply_text(setting_find(key), &parsed, text, error)) {
            g_prefix_error(error, "%s: ", key);
            return false;
        }
        if (text && events_hold(requested->events, event))
            requested->periods[event] = settings_interval(&parsed, event);
    }
    return true;
}

static bool parse_events(CollectionRequest *wanted, const EventPlan *plan, GError **error)
{
    g_auto(GStrv) names = g_strsplit(wanted->events, ",", -1);
    g_autoptr(GStrvBuilder) methods = g_strv_builder_new();
    for (char **name = names; *name; name++) {
        const NamedEvent *named = named_event_find(*name);
        if (!named && !strpbrk(*name, "./"))
            return lacking_event_fail(*name, error);
        wanted->requested.events |= named ? events_with_implied(named->events) : EVENT_BIT(EVENT_CALLS);
        /* Whoever waits for a short profile needs the set rates, whatever the governor has made of them. */
        for (Event event = 0; named && event < EVENT_LIMIT; event++)
            if (events_hold(events_with_implied(named->events), event))
                wanted->requested.periods[event] = plan->periods[event];
        if (!named)
            g_strv_builder_add(methods, *name);
    }
    wanted->methods = events_hold(wanted->requested.events, EVENT_CALLS) ? g_strv_builder_end(methods) : NULL;
    return *names || fail(error, "events is empty");
}

static bool parse_request(CollectionRequest *wanted, const Request *request, GError **error)
{
    const GArray *parameters = request->parameters;
    const char *events = parameters_get(parameters, "events");
    *wanted = (CollectionRequest){ .requested.insists = true, .events = events ? events : "cpu" };
    RequestedRates *requested = &wanted->requested;
    return check_names(parameters, error) &&
           (g_utf8_validate(wanted->events, -1, NULL) || fail(error, "events is not UTF-8")) &&
           parse_events(wanted, &request->daemon->context.plan, error) &&
           parameters_parse_seconds(parameters, LONGEST_COLLECTION, &wanted->duration, error) &&
           parameters_parse_duration(parameters, "threshold", &wanted->threshold, error) &&
           parse_intervals(parameters, requested, error);
}

static json_t *describe_problems(const CollectionStatus *collection, const TargetStatus *status)
{
    json_t *problems = json_object();
    g_auto(GStrv) names = g_strsplit(collection->events, ",", -1);
    for (char **name = names; *name; name++) {
        const NamedEvent *named = named_event_find(*name);
        g_autofree char *problem = NULL;
        const char *state = named ? target_event_state(status, named->events, named->events, &problem) : "";
        if (problem)
            json_object_set_new(problems, *name, json_pack("{ss ss}", "state", state, "message", problem));
    }
    return problems;
}

/* A JVM has one rate for an event, and whoever asks for the finest sets it. */
static json_t *describe_finer_rates(const CollectionStatus *collection, const TargetStatus *status)
{
    json_t *notes = json_array();
    for (const NamedEvent *named = named_events(); named->name && collection->running; named++) {
        EventSet events = named->events & collection->requested.events & status->progress.on;
        Event event = events ? (Event)g_bit_nth_lsf(events, -1) : EVENT_CPU;
        if (!events || status->progress.periods[event] >= collection->requested.periods[event])
            continue;
        g_autofree char *in_force = report_amount(event_types[event].weight.unit, status->progress.periods[event]);
        g_autofree char *asked = report_amount(event_types[event].weight.unit, collection->requested.periods[event]);
        json_array_append_new(notes, json_sprintf("%s has an interval of %s and not %s, since others need that",
                                                  named->name, in_force, asked));
    }
    return notes;
}

static json_t *describe(const CollectionStatus *collection)
{
    g_auto(TargetStatus) status = target_status(collection->target);
    bool pending = collection->running && (collection->requested.events & ~status.progress.answered);
    return json_pack("{ss ss ss ss ss sf sb so so}", "name", collection->name, "request", collection->request, "target",
                     status.resource->id, "events", collection->events, "state",
                     collection->running ? "running" : "stopped", "seconds", in_seconds(collection->duration),
                     "pending", pending, "problems", describe_problems(collection, &status), "notes",
                     describe_finer_rates(collection, &status));
}

Reply route_collections(const Request *request, const char *rest)
{
    g_autoptr(GArray) list = collections_list(request->daemon->collections);
    for (guint i = 0; i < list->len && *rest; i++)
        if (strcmp(g_array_index(list, CollectionStatus, i).name, rest) == 0)
            return reply_json(describe(&g_array_index(list, CollectionStatus, i)));
    if (*rest)
        return reply_error(HTTP_NOT_FOUND, "there is no collection \"%s\"; start one first", rest);
    GString *array = g_string_new(NULL);
    for (guint i = 0; i < list->len; i++)
        json_reply_add(array, describe(&g_array_index(list, CollectionStatus, i)));
    return reply_json_array(array);
}

static bool start(const Request *request, const char *name, bool resume, GError **error)
{
    CollectionRequest wanted;
    bool parsed = parse_request(&wanted, request, error);
    G_GNUC_UNUSED g_auto(GStrv) methods = wanted.methods;
    g_autofree char *query = parsed ? parameters_encode(request->parameters) : NULL;
    wanted.request = query;
    g_autoptr(Target) target =
        parsed ? query_find_one_target(request->daemon->registry, parameters_get(request->parameters, "target"), error)
               : NULL;
    return target && collections_start(request->daemon->collections, name, target, &wanted, resume, error);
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
    bool done =
        stops ? collections_stop(request->daemon->collections, name, &error) : start(request, name, resumes, &error);
    return done ? route_collections(request, name) : reply_query_error(error);
}

Reply route_remove_collection(const Request *request, const char *rest)
{
    g_autoptr(GError) error = NULL;
    return collections_remove(request->daemon->collections, rest, &error) ? route_collections(request, "")
                                                                          : reply_query_error(error);
}
