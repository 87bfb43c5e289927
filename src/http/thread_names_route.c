/* The names that a profile's thread filter can choose from. */
#include "base/clock.h"
#include "base/text.h"
#include "daemon/lookup.h"
#include "http/json_reply.h"
#include "http/readers.h"
#include "http/routes.h"
#include "query/profile_request.h"

enum { LISTED_NAMES = 2000, NAME_BYTES = 64 };

typedef struct {
    const Query *query;
    QueryResult *result;
} Question;

typedef struct {
    const Query *query;
    Allowance *allowance;
    GHashTable *names; /* borrowed from the windows */
    GPtrArray *sorted;
    json_int_t kept;
} NameList;

static bool is_kept(const Query *query, LabelSet labels)
{
    char **filter = query->options.filters[LABEL_THREAD_NAME];
    LabelSet folded = label_set_folded(labels);
    bool kept = text_passes_filter(filter, label_set_get(labels, LABEL_THREAD_NAME)) ||
                text_passes_filter(filter, label_set_get(folded, LABEL_THREAD_NAME));
    stack_release(folded);
    return kept;
}

static void add_names(NameList *list, const SampleSet *set)
{
    EventSet events = list->query->type->columns[list->query->column].events;
    for (size_t i = 0; set && i < set->length && allowance_holds(list->allowance); i++) {
        const Sample *sample = &set->samples[i];
        const char *name = events_hold(events, sample->event) ? label_set_get(sample->labels, LABEL_THREAD_NAME) : "";
        if (!*name || !g_hash_table_add(list->names, (void *)(uintptr_t)name))
            continue;
        allowance_take(list->allowance, NAME_BYTES);
        g_ptr_array_add(list->sorted, (void *)(uintptr_t)name);
        list->kept += is_kept(list->query, sample->labels);
    }
}

static Reply list_names(Body *body, void *context)
{
    const Question *question = context;
    g_autoptr(GError) error = NULL;
    const GPtrArray *windows = query_result_gather_windows(question->result, &error);
    if (!windows)
        return reply_query_error(error);
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    NameList list = { question->query, body->allowance, names, sorted };
    Event event = column_event(&question->query->type->columns[question->query->column]);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = windows->len; i-- > 0;) {
        const Window *window = windows->pdata[i];
        if (!event_is_snapshot(event))
            add_names(&list, window->samples);
        else if (window->snapshots[event] && g_hash_table_add(seen, window->resource->id))
            add_names(&list, window->snapshots[event]);
    }
    g_ptr_array_sort(sorted, text_compare_elements);
    json_t *listed = json_array();
    for (guint i = 0; i < MIN(sorted->len, LISTED_NAMES); i++)
        json_array_append_new(listed, json_string(sorted->pdata[i]));
    json_append(body->text,
                json_pack("{sI sI so}", "count", (json_int_t)sorted->len, "kept", list.kept, "names", listed));
    g_string_append_c(body->text, '\n');
    return reply_with("application/json", NULL);
}

Reply route_thread_names(const Request *request, const char *rest)
{
    const ProfileType *type = profile_type_find(rest);
    if (!type)
        return reply_error(HTTP_NOT_FOUND, "there is no profile \"%s\"; /debug/pprof/ lists them", rest);
    g_auto(ProfileRequest) wanted = { 0 };
    g_autoptr(GError) error = NULL;
    if (!parameters_check_names(request->parameters, (const char *const[]){ "target", "from", "to", "thread", NULL },
                                &error) ||
        !profile_request_parse(&wanted, type, request->parameters, clock_now(), &error))
        return reply_error(HTTP_BAD_REQUEST, "%s", error->message);
    wanted.query.duration = 0;
    wanted.query.range.given = true;
    g_autoptr(QueryResult) result = query_find(request->daemon, &wanted.query, request->cancellation, &error);
    return result ? readers_build(request, list_names, &(Question){ &wanted.query, result }, "ask for a shorter range")
                  : reply_query_error(error);
}
