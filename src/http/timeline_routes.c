/* What history holds over time. */
#include "base/clock.h"
#include "daemon/lookup.h"
#include "http/json_reply.h"
#include "http/readers.h"
#include "http/routes.h"
#include "store/cutting.h"

#define SHORTEST_STEP (100 * MILLISECOND)

enum { STEPS_IN_A_WINDOW = 100 };

typedef struct {
    const JvmEvent *event;
    const Window *window;
} Overhang;

/* A pause is kept in the window in which it was seen to end, and can have begun in an earlier one. */
static GArray *list_overhangs(const GPtrArray *windows)
{
    GArray *overhangs = g_array_new(FALSE, FALSE, sizeof(Overhang));
    for (guint w = 0; w < windows->len; w++) {
        const Window *window = windows->pdata[w];
        for (guint i = 0; i < jvm_events_count(window->jvm_events); i++)
            if (jvm_events_at(window->jvm_events, i)->start < window->start)
                g_array_append_vals(overhangs, &(Overhang){ jvm_events_at(window->jvm_events, i), window }, 1);
    }
    return overhangs;
}

static json_t *describe_pauses(const Window *part, const Window *whole, const GArray *overhangs)
{
    int64_t times[JVM_EVENT_KINDS] = { 0 };
    for (guint i = 0; i < jvm_events_count(whole->jvm_events); i++) {
        const JvmEvent *event = jvm_events_at(whole->jvm_events, i);
        times[event->kind] += jvm_event_time_within(event, part->start, part->end);
    }
    for (guint i = 0; i < overhangs->len; i++) {
        const Overhang *other = &g_array_index(overhangs, Overhang, i);
        int64_t shared = other->window == whole ? 0 : jvm_event_time_within(other->event, part->start, part->end);
        if (shared > 0 && resources_are_same(other->window->resource, whole->resource))
            times[other->event->kind] += shared;
    }
    json_t *seconds = json_object();
    for (JvmEventKind kind = 0; kind < JVM_EVENT_KINDS; kind++)
        if (times[kind] > 0)
            json_object_set_new(seconds, jvm_event_keys[kind], json_real(in_seconds(times[kind])));
    return seconds;
}

/* A snapshot is of its window's end. Until then, the one before holds. */
static Window *cut_step(const GPtrArray *windows, guint index, int64_t start, int64_t end)
{
    Window *whole = windows->pdata[index];
    g_autoptr(Window) part = window_cut(whole, start, end);
    if (part->end == whole->end)
        return g_steal_pointer(&part);
    while (index > 0 && !resources_are_same(((Window *)windows->pdata[index - 1])->resource, whole->resource))
        index--;
    const Window *before = index > 0 ? windows->pdata[index - 1] : NULL;
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        SampleSet *held = before && before->end == whole->start ? before->snapshots[event] : NULL;
        sample_set_replace(&part->snapshots[event], held);
    }
    return g_steal_pointer(&part);
}

static json_t *describe_window(const Window *window, const EventPlan *plan, json_t *pauses)
{
    Total totals[EVENT_LIMIT];
    window_totals(window, totals);
    json_t *events = json_object();
    for (const NamedEvent *named = named_events(); named->name; named++) {
        Total sum = { 0 };
        int64_t sampled = 0;
        for (Event event = 0; event < EVENT_LIMIT; event++) {
            if (events_hold(named->events, event)) {
                sum = (Total){ add_saturating(sum.count, totals[event].count),
                               add_saturating(sum.weight, totals[event].weight) };
                sampled = MAX(sampled, window->sampled[event]);
            }
        }
        if (sampled > 0 && (named->events & plan->listed))
            json_object_set_new(events, named->name,
                                json_pack("{sI sI sf}", "count", (json_int_t)sum.count, "weight",
                                          (json_int_t)sum.weight, "sampled_seconds", in_seconds(sampled)));
    }
    return json_pack("{ss so so so so}", "target", window->resource->id, "start", json_unix_seconds(window->start),
                     "end", json_unix_seconds(window->end), "totals", events, "paused_seconds", pauses);
}

typedef struct {
    const SessionContext *sidecar;
    QueryResult *result; /* NULL for the closed windows, whole */
    int64_t step;
} Listing;

static Reply list_windows(Body *body, void *context)
{
    const Listing *listing = context;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) closed =
        listing->result ? NULL : history_select(listing->sidecar->history, INT64_MIN, INT64_MAX);
    const GPtrArray *windows = closed ? closed : query_result_gather_windows(listing->result, &error);
    if (!windows)
        return reply_query_error(error);
    g_autoptr(GArray) overhangs = list_overhangs(windows);
    const char *separator = "[\n";
    for (guint i = 0; i < windows->len; i++) {
        Window *window = windows->pdata[i];
        int64_t length = window->end - window->start;
        int64_t step = closed || !window->timed
                           ? length
                           : whole_milliseconds(MAX(MAX(listing->step, SHORTEST_STEP), length / STEPS_IN_A_WINDOW));
        for (int64_t start = window->start; start < window->end && body_has_room(body); start += step) {
            g_autoptr(Window) part = cut_step(windows, i, start, start + step);
            json_append(g_string_append(body->text, separator),
                        describe_window(part, &listing->sidecar->plan, describe_pauses(part, window, overhangs)));
            separator = ",\n";
        }
    }
    g_string_append(body->text, *separator == '[' ? "[]\n" : "\n]\n");
    return reply_with("application/json", NULL);
}

Reply route_windows(const Request *request, G_GNUC_UNUSED const char *rest)
{
    return readers_build(request, list_windows, &(Listing){ &request->daemon->context },
                         "ask /api/v1/timeline for one target");
}

/* As the windows, with the open ones and the hourly heaps, and cut into steps where their samples have kept their
 * times. */
Reply route_timeline(const Request *request, G_GNUC_UNUSED const char *rest)
{
    const SessionContext *sidecar = &request->daemon->context;
    int64_t now = clock_now(), from = INT64_MIN, to = INT64_MAX, step = SECOND;
    g_autoptr(GError) error = NULL;
    if (!parameters_check_names(request->parameters, (const char *const[]){ "from", "to", "step", "target", NULL },
                                &error) ||
        !parameters_parse_time(request->parameters, "from", now, &from, &error) ||
        !parameters_parse_time(request->parameters, "to", now, &to, &error) ||
        !parameters_parse_duration(request->parameters, "step", &step, &error))
        return reply_error(HTTP_BAD_REQUEST, "%s", error->message);
    if (from >= to)
        return reply_error(HTTP_BAD_REQUEST, "from must be before to");
    Query query = { .type = profile_type_find("heap"),
                    .target = parameters_get(request->parameters, "target"),
                    .range = { true, from, to },
                    .wants_totals = true };
    query.column = query.type->default_column;
    g_autoptr(QueryResult) result = query_find(request->daemon, &query, request->cancellation, &error);
    return result ? readers_build(request, list_windows, &(Listing){ sidecar, result, step },
                                  "ask for a shorter range, a longer step or one target")
                  : reply_query_error(error);
}
