#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "daemon/lookup.h"
#include "http/json_reply.h"
#include "http/routes.h"
#include "session/heap_histogram.h"
#include "session/live_heap.h"

#define SWEEP_TIMEOUT (1500 * MILLISECOND)

enum { USUAL_LIMIT = 1000 };

typedef struct {
    GStrv include;
    int64_t limit;
} Selection;

typedef struct {
    const char *name;
    Sample stages[OBJECT_STAGES];
} ClassEstimate;

static bool parse_selection(const GArray *parameters, Selection *selection, GError **error)
{
    *selection = (Selection){ parameters_get_all(parameters, "include"), USUAL_LIMIT };
    return parameters_parse_count(parameters, "limit", 1, INT32_MAX, &selection->limit, error);
}

static bool has_room_for(const Selection *selection, const json_t *rows, const char *name)
{
    return (int64_t)json_array_size(rows) < selection->limit &&
           (!selection->include || text_matches_any(selection->include, name));
}

static int compare_estimates(const void *left, const void *right)
{
    const Sample *a = (*(const ClassEstimate *const *)left)->stages,
                 *b = (*(const ClassEstimate *const *)right)->stages;
    ObjectStage by = a[OBJECTS_LIVE].weight != b[OBJECTS_LIVE].weight ? OBJECTS_LIVE : OBJECTS_ALLOCATED;
    return (a[by].weight < b[by].weight) - (a[by].weight > b[by].weight);
}

static void add_stage(GPtrArray *ranked, GHashTable *by_name, const SampleSet *classes, ObjectStage stage)
{
    for (size_t i = 0; classes && i < classes->length; i++) {
        const Sample *row = &classes->samples[i];
        const char *name = stack_leaf(row->stack)->name;
        ClassEstimate *estimate = g_hash_table_lookup(by_name, name);
        if (!estimate) {
            g_ptr_array_add(ranked, estimate = g_memdup2(&(ClassEstimate){ .name = name }, sizeof *estimate));
            g_hash_table_insert(by_name, (void *)(uintptr_t)name, estimate);
        }
        estimate->stages[stage] = *row;
    }
}

static GPtrArray *rank_estimates(SampleSet *const classes[OBJECT_STAGES])
{
    GPtrArray *ranked = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    for (ObjectStage stage = 0; stage < OBJECT_STAGES; stage++)
        add_stage(ranked, by_name, classes[stage], stage);
    g_ptr_array_sort(ranked, compare_estimates);
    return ranked;
}

/* What the JVM cannot do is told first, since no setting would cure that. */
static bool check_estimates(const Request *request, const TargetStatus *status, GError **error)
{
    if (status->state == TARGET_PAUSED || !status->recording || status->is_stored)
        return query_fail_as_not_sampling(status, error);
    const EventSet live = EVENT_BIT(EVENT_LIVE);
    g_autofree char *problem = NULL;
    target_event_state(status, live, live, &problem);
    if (!problem)
        target_event_state(status, request->daemon->context.plan.chosen | status->progress.on, live, &problem);
    return !problem || fail_with_code(error, QUERY_ERROR, QUERY_CONFLICT,
                                      "there is no estimate without the live event: %s; an exact count needs none, as "
                                      "by `sidelight heap --exact`",
                                      problem);
}

static void describe_stage(json_t *row, const char *stage, const Sample *sum)
{
    static const char *const names[] = { "_instances", "_bytes", "_bytes_error", "_samples" };
    const int64_t values[] = { sum->count, sum->weight, estimate_error(&(Estimate){ .variance = sum->variance }),
                               sum->taken };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *key = g_strconcat(stage, names[i], NULL);
        json_object_set_new(row, key, json_integer(values[i]));
    }
}

static Reply reply_with_estimates(const Request *request, Target *target, const Selection *selection)
{
    static const char *const stages[OBJECT_STAGES] = { "allocated", "live", "collected" };
    query_catch_up(target, request->cancellation);
    g_auto(TargetStatus) status = target_status(target);
    g_autoptr(GError) error = NULL;
    if (!check_estimates(request, &status, &error))
        return reply_query_error(error);
    g_autoptr(GPtrArray) ranked = rank_estimates(status.classes);
    json_t *rows = json_array();
    for (guint i = 0; i < ranked->len; i++) {
        const ClassEstimate *estimate = ranked->pdata[i];
        if (!has_room_for(selection, rows, estimate->name))
            continue;
        json_t *row = json_pack("{ss}", "class", estimate->name);
        for (ObjectStage stage = 0; stage < OBJECT_STAGES; stage++)
            describe_stage(row, stages[stage], &estimate->stages[stage]);
        json_array_append_new(rows, row);
    }
    return reply_json(json_pack("{ss sb so so so}", "target", status.resource->id, "exact", false, "from",
                                json_unix_seconds(status.progress.classes_since), "to",
                                json_unix_seconds(status.exited_at ? status.exited_at : clock_now()), "classes", rows));
}

Reply route_classes(const Request *request, G_GNUC_UNUSED const char *rest)
{
    Selection selection;
    g_autoptr(GError) error = NULL;
    g_autoptr(Target) target = NULL;
    if (parse_selection(request->parameters, &selection, &error) &&
        parameters_check_names(request->parameters, (const char *const[]){ "target", "include", "limit", NULL },
                               &error))
        target =
            query_find_one_target(request->daemon->registry, parameters_get(request->parameters, "target"), &error);
    G_GNUC_UNUSED g_auto(GStrv) include = selection.include;
    return target ? reply_with_estimates(request, target, &selection) : reply_query_error(error);
}

static json_t *describe_histogram(const HeapHistogram *histogram, const Selection *selection, const char *id,
                                  bool collected)
{
    json_t *classes = json_array(), *references = json_array();
    Total all = { 0 };
    for (guint i = 0; i < histogram->classes->len; i++) {
        const ClassCount *class = histogram->classes->pdata[i];
        all = (Total){ add_saturating(all.count, class->instances), add_saturating(all.weight, class->bytes) };
        if (class->instances > 0 && has_room_for(selection, classes, class->name))
            json_array_append_new(classes,
                                  json_pack("{ss sI sI}", "class", class->name, "live_instances",
                                            (json_int_t) class->instances, "live_bytes", (json_int_t) class->bytes));
    }
    for (guint i = 0; i < histogram->references->len; i++) {
        const ReferenceCount *reference = histogram->references->pdata[i];
        if (has_room_for(selection, references, reference->from->name) ||
            has_room_for(selection, references, reference->to->name))
            json_array_append_new(references,
                                  json_pack("{ss ss sb sI}", "from", reference->from->name, "to", reference->to->name,
                                            "static", reference->is_static, "count", (json_int_t)reference->count));
    }
    return json_pack("{ss sb sb so sI sI so so}", "target", id, "exact", true, "collected_first", collected, "to",
                     json_unix_seconds(clock_now()), "instances", (json_int_t)all.count, "bytes",
                     (json_int_t)all.weight, "classes", classes, "references", references);
}

Reply route_count_heap(const Request *request, Target *target)
{
    const GArray *parameters = request->parameters;
    bool exact = true, gc = false, references = false;
    Selection selection;
    g_autoptr(GError) error = NULL;
    bool parsed = parse_selection(parameters, &selection, &error) &&
                  parameters_check_names(parameters,
                                         (const char *const[]){ "exact", "gc", "references", "include", "limit", NULL },
                                         &error) &&
                  parameters_parse_switch(parameters, "exact", &exact, &error) &&
                  parameters_parse_switch(parameters, "gc", &gc, &error) &&
                  parameters_parse_switch(parameters, "references", &references, &error);
    G_GNUC_UNUSED g_auto(GStrv) include = selection.include;
    if (parsed)
        query_catch_up(target, request->cancellation);
    g_auto(TargetStatus) status = target_status(target);
    if (!parsed || (!status.agent_requests && !query_fail_as_not_sampling(&status, &error)))
        return reply_query_error(error);
    /* The JVM is not paused for an answer that cannot be given. */
    if (!exact && !references && !check_estimates(request, &status, &error))
        return reply_query_error(error);
    uint64_t parts = (gc ? HEAP_COLLECT_FIRST : 0U) | (exact || references ? HEAP_INSTANCES : 0U) |
                     (references ? HEAP_REFERENCES : 0U);
    g_autoptr(HeapHistogram) histogram = heap_histogram_take(status.agent_requests, parts, &error);
    if (!histogram)
        return reply_error(HTTP_UNAVAILABLE, "JVM %d: %s", status.resource->pid, error->message);
    if (parts & HEAP_INSTANCES)
        return reply_json(describe_histogram(histogram, &selection, status.resource->id, gc));
    /* The agent looks at the objects that it watches a moment after a collection. */
    if (gc)
        target_ask(target, COMMAND_AWAIT_SWEEP, SWEEP_TIMEOUT, request->cancellation);
    return reply_with_estimates(request, target, &selection);
}
