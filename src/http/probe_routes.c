#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "daemon/lookup.h"
#include "exporters/formats/probe_reports.h"
#include "http/json_reply.h"
#include "http/readers.h"
#include "http/routes.h"

#include <string.h>

#define LONGEST_PROBING (7 * 24 * HOUR)
#define NAMES(...) ((const char *const[]){ __VA_ARGS__, NULL })

enum { AS_JSON, AS_TABLE, AS_TIMELINE, AS_SEQUENCE };

static void add_rows(json_t *rows, const ProbeSet *set, const Resource *resource)
{
    g_autoptr(GPtrArray) ranked = probe_results_ranked(set);
    for (guint i = 0; i < ranked->len; i++) {
        json_t *row = probe_result_json(ranked->pdata[i]);
        json_object_set_new(row, "name", json_string(set->name));
        json_object_set_new(row, "target", json_string(resource->id));
        json_array_append_new(rows, row);
    }
}

static json_t *describe_set(const ProbeSet *set, const Resource *resource)
{
    json_t *rows = json_array(), *notes = json_array(), *patterns = json_array();
    add_rows(rows, set, resource);
    for (guint i = 0; i < set->notes->len; i++)
        json_array_append_new(notes, json_string(set->notes->pdata[i]));
    for (char **pattern = set->spec.patterns; *pattern; pattern++)
        json_array_append_new(patterns, json_string(*pattern));
    return json_pack("{ss ss ss sf so so so}", "name", set->name, "target", resource->id, "state",
                     set->active ? "running" : "stopped", "seconds",
                     in_seconds(MIN(set->end, clock_now()) - set->start), "patterns", patterns, "notes", notes,
                     "methods", rows);
}

typedef struct {
    const GPtrArray *targets;
    const char *name;
    int format;
} SetQuery;

static Reply report_set(Body *body, const ProbeSet *set, const Resource *resource, int format)
{
    if (format >= AS_TIMELINE && !set->spec.flow)
        return reply_error(HTTP_BAD_REQUEST, "the probes \"%s\" only count; add them with flow=true for that",
                           set->name);
    if (format == AS_JSON) {
        g_string_append_c(json_append(body->text, describe_set(set, resource)), '\n');
    } else if (format == AS_TIMELINE) {
        body->limit = SIZE_MAX; /* the number of calls has one */
        probe_timeline_append(body, set, resource->pid);
    } else {
        (format == AS_TABLE ? probe_table_append : probe_sequence_append)(body->text, set);
    }
    return reply_with(format == AS_JSON || format == AS_TIMELINE ? "application/json" : PLAIN_TEXT, NULL);
}

/* The one that is named, or all. */
static GPtrArray *choose_targets(const Request *request, GError **error)
{
    const char *name = parameters_get(request->parameters, "target");
    Target *named = name ? query_find_target(request->daemon->registry, name, error) : NULL;
    GPtrArray *targets = name ? target_list_create() : registry_targets(request->daemon->registry);
    if (named)
        g_ptr_array_add(targets, named);
    return targets;
}

static Reply report_newest_set(Body *body, void *context)
{
    const SetQuery *query = context;
    for (guint i = query->targets->len; i-- > 0;) {
        g_auto(TargetStatus) status = target_status(query->targets->pdata[i]);
        g_autoptr(ProbeSet) set = status.prober ? prober_copy_set(status.prober, query->name) : NULL;
        if (set)
            return report_set(body, set, status.resource, query->format);
    }
    return reply_error(HTTP_NOT_FOUND, "there are no probes \"%s\"; /api/v1/probes lists them", query->name);
}

static Reply find_set(const Request *request, const GPtrArray *targets, const char *name, int format)
{
    for (guint i = 0; i < targets->len && format >= AS_TIMELINE; i++)
        query_catch_up(targets->pdata[i], request->cancellation);
    return readers_build(request, report_newest_set, &(SetQuery){ targets, name, format }, "probe fewer methods");
}

static Reply list_rows(const GPtrArray *targets, bool by_set)
{
    json_t *rows = json_array();
    for (guint i = 0; i < targets->len; i++) {
        g_auto(TargetStatus) status = target_status(targets->pdata[i]);
        g_autoptr(GPtrArray) sets = status.prober ? prober_copy_counts(status.prober) : NULL;
        for (guint s = 0; sets && s < sets->len; s++)
            if (by_set)
                json_array_append_new(rows, describe_set(sets->pdata[s], status.resource));
            else
                add_rows(rows, sets->pdata[s], status.resource);
    }
    return reply_json(rows);
}

Reply route_probes(const Request *request, const char *rest)
{
    int format = AS_JSON, by_set = 0;
    g_autoptr(GError) error = NULL;
    if (!parameters_check_names(request->parameters, *rest ? NAMES("target", "format") : NAMES("target", "group"),
                                &error) ||
        !parameters_parse_choice(request->parameters, "group", NAMES("method", "set"), &by_set, &error) ||
        !parameters_parse_choice(request->parameters, "format", NAMES("json", "table", "timeline", "sequence"), &format,
                                 &error))
        return reply_query_error(error);
    g_autoptr(GPtrArray) targets = choose_targets(request, &error);
    return error   ? reply_query_error(error)
           : *rest ? find_set(request, targets, rest, format)
                   : list_rows(targets, by_set);
}

static GStrv parse_patterns(const GArray *parameters)
{
    g_autoptr(GStrvBuilder) patterns = g_strv_builder_new();
    for (guint i = 0; i < parameters->len; i++) {
        const Attribute *parameter = &g_array_index(parameters, Attribute, i);
        bool excludes = strcmp(parameter->key, "exclude") == 0;
        g_auto(GStrv) pieces =
            g_strsplit(excludes || strcmp(parameter->key, "methods") == 0 ? parameter->value : "", ",", -1);
        for (char **piece = pieces; *piece; piece++) {
            g_autofree char *pattern = g_strconcat(excludes ? "!" : "", g_strstrip(*piece), NULL);
            if (**piece)
                g_strv_builder_add(patterns, pattern);
        }
    }
    return g_strv_builder_end(patterns);
}

/* With no name, the same patterns name the same set. */
static char *name_of_set(const GArray *parameters, char **patterns)
{
    g_autofree char *joined = g_strjoinv(",", patterns);
    const char *given = parameters_get(parameters, "name");
    return given ? g_strdup(given) : g_strdup_printf("%08x", (uint32_t)text_hash(0, joined, strlen(joined)));
}

Reply route_add_probes(const Request *request, G_GNUC_UNUSED const char *rest)
{
    const GArray *parameters = request->parameters;
    g_auto(GStrv) patterns = parse_patterns(parameters);
    g_autofree char *name = name_of_set(parameters, patterns);
    ProbeSpec spec = { .patterns = patterns };
    g_autoptr(GError) error = NULL;
    g_autoptr(Target) target = NULL;
    if (!parameters_check_names(parameters,
                                NAMES("methods", "exclude", "name", "target", "seconds", "flow", "threshold", "wait"),
                                &error) ||
        !parameters_check_handle(name, &error) ||
        !parameters_parse_seconds(parameters, LONGEST_PROBING, &spec.duration, &error) ||
        !parameters_parse_duration(parameters, "threshold", &spec.threshold, &error) ||
        !parameters_parse_switch(parameters, "flow", &spec.flow, &error) ||
        !parameters_parse_switch(parameters, "wait", &spec.waits_for_class, &error) ||
        !(target = query_find_one_target(request->daemon->registry, parameters_get(parameters, "target"), &error)))
        return reply_query_error(error);
    g_auto(TargetStatus) status = target_status(target);
    if (!(status.state == TARGET_PROFILING
              ? prober_add(status.prober, name, &spec, &error) || query_fail_as_probe(&error)
              : query_fail_as_not_sampling(&status, &error)))
        return reply_query_error(error);
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    g_ptr_array_add(targets, target);
    return find_set(request, targets, name, AS_JSON);
}

Reply route_remove_probes(const Request *request, const char *rest)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) targets =
        parameters_check_names(request->parameters, NAMES("methods", "exclude", "name", "target"), &error)
            ? choose_targets(request, &error)
            : NULL;
    if (!targets)
        return reply_query_error(error);
    g_auto(GStrv) patterns = parse_patterns(request->parameters);
    bool all =
             !*rest && !parameters_get(request->parameters, "name") && !parameters_get(request->parameters, "methods"),
         found = false;
    g_autofree char *name = all ? NULL : *rest ? g_strdup(rest) : name_of_set(request->parameters, patterns);
    for (guint i = 0; i < targets->len; i++) {
        g_auto(TargetStatus) status = target_status(targets->pdata[i]);
        g_autoptr(GPtrArray) sets = status.prober ? prober_copy_counts(status.prober) : NULL;
        for (guint s = 0; sets && s < sets->len; s++) {
            const ProbeSet *set = sets->pdata[s];
            found |= (all || strcmp(set->name, name) == 0) && prober_remove(status.prober, set->name);
        }
    }
    return found || all
               ? list_rows(targets, false)
               : reply_error(HTTP_NOT_FOUND, "there are no such probes; /api/v1/probes lists them, each with its name");
}
