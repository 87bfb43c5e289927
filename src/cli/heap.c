#include "base/clock.h"
#include "base/http_status.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/heap_objects.h"
#include "cli/output.h"
#include "cli/waiting.h"
#include "exporters/formats/report_text.h"
#include "query/parameters.h"

#include <inttypes.h>
#include <string.h>

#define DEFAULT_DURATION (10 * SECOND)
#define TABLE_ROWS "40"

static void append_amount(GString *out, const json_t *row, const char *stage)
{
    g_autofree char *instances_key = g_strconcat(stage, "_instances", NULL);
    g_autofree char *bytes_key = g_strconcat(stage, "_bytes", NULL);
    g_autofree char *bytes = units_format_size(json_whole(row, bytes_key));
    g_autofree char *error_key = g_strconcat(bytes_key, "_error", NULL);
    g_autofree char *error = units_format_size(json_whole(row, error_key));
    g_string_append_printf(out, "%12" PRId64 " %9s", json_whole(row, instances_key), bytes);
    if (json_object_get(row, error_key))
        g_string_append_printf(out, " " PLUS_MINUS "%-8s", error);
    g_string_append(out, "  ");
}

static void append_name(GString *out, const char *name, const char *after)
{
    text_append_printable(out, name, "");
    g_string_append(out, after);
}

static void append_references(GString *out, const json_t *references)
{
    size_t index;
    const json_t *row;
    json_array_foreach(references, index, row)
    {
        g_string_append_printf(
            out, "%s%12" PRId64 "  ",
            index ? "" : "\n  references  from a class to a class, among the objects that can be reached\n",
            json_whole(row, "count"));
        append_name(out, json_text(row, "from"),
                    json_is_true(json_object_get(row, "static")) ? " (static) -> " : " -> ");
        append_name(out, json_text(row, "to"), "\n");
    }
}

static GString *make_table(const json_t *heap)
{
    GString *out = g_string_new(NULL);
    bool exact = json_is_true(json_object_get(heap, "exact"));
    double seconds = json_number_value(json_object_get(heap, "to")) - json_number_value(json_object_get(heap, "from"));
    g_autofree char *all_bytes = units_format_size(json_whole(heap, "bytes"));
    if (exact)
        g_string_append_printf(out, "%" PRId64 " objects of %s, %s\n\n%12s %9s  class\n", json_whole(heap, "instances"),
                               all_bytes,
                               json_is_true(json_object_get(heap, "collected_first"))
                                   ? "after a collection"
                                   : "which may include garbage; --gc collects that first",
                               "instances", "bytes");
    else
        g_string_append_printf(out,
                               "Estimated from samples of the last %.0f s. An object is live or collected once a "
                               "collection has seen it.\n\n%32s  %32s  %32s  class\n",
                               seconds, "allocated", "live", "collected");
    size_t index;
    const json_t *row;
    json_array_foreach(json_object_get(heap, "classes"), index, row)
    {
        if (!exact)
            append_amount(out, row, "allocated");
        append_amount(out, row, "live");
        if (!exact)
            append_amount(out, row, "collected");
        append_name(out, json_text(row, "class"), "\n");
    }
    append_references(out, json_object_get(heap, "references"));
    return out;
}

static bool lists_objects(const Options *options)
{
    return parameters_get(options->request, "paths") || parameters_get(options->request, "instances");
}

static json_t *ask(const Options *options, JvmClient *client, bool exact, GError **error)
{
    g_autoptr(GArray) parameters = jvm_client_parameters(client, options->report);
    if (!exact && options->request->len == 0)
        return remote_call_json(client->remote, "GET", "/api/v1/classes", parameters, error);
    g_autofree char *path = g_strdup_printf("/api/v1/targets/%s/heap", client->id);
    g_array_remove_index(parameters, 0);
    parameters_add_all(parameters, options->request);
    if (!lists_objects(options))
        parameters_add(parameters, "exact", exact ? "true" : "false");
    return remote_call_json(client->remote, "POST", path, parameters, error);
}

static bool has_estimates(JvmClient *client, GError **error)
{
    g_autoptr(GArray) parameters = jvm_client_parameters(client, NULL);
    parameters_add(parameters, "limit", "1");
    json_auto_t *estimates = remote_call_json(client->remote, "GET", "/api/v1/classes", parameters, error);
    return estimates != NULL;
}

/* Where nothing samples the heap, that is done for a while first. */
static json_t *sample_and_ask(const Options *options, JvmClient *client, int64_t duration, GError **error)
{
    g_autofree char *path = g_strdup_printf("/api/v1/collections/heap-%08x", g_random_int());
    g_autofree char *start = g_strconcat(path, "/start", NULL);
    g_autoptr(GArray) parameters = jvm_client_parameters(client, NULL);
    parameters_add(parameters, "events", "alloc,live");
    waiting_add_seconds(parameters, duration + MINUTE);
    waiting_catch_signals();
    json_auto_t *started = remote_call_json(client->remote, "POST", start, parameters, error);
    if (!started)
        return NULL;
    json_decref(waiting_for_answer(client, path, NULL));
    json_t *heap = NULL;
    if (has_estimates(client, error)) {
        waiting_run(client, path, duration);
        heap = ask(options, client, false, error);
    }
    json_decref(remote_call_json(client->remote, "DELETE", path, NULL, NULL));
    return heap;
}

int command_heap(char **arguments)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Options) options = options_parse(arguments, FOR_HEAP, &error);
    int64_t duration = DEFAULT_DURATION;
    bool as_json = false;
    if (!options || !waiting_parse_duration(options, &duration, &error) ||
        !parameters_parse_count(options->report, "limit", 1, INT32_MAX, &(int64_t){ 0 }, &error) ||
        !options_want_json(options, &as_json, &error))
        return command_fail(EXIT_USAGE, error->message);
    if (options->operands->len != 1)
        return command_fail_on_operands(options->operands);
    bool exact =
        options_get(options, "exact") || parameters_get(options->request, "references") || lists_objects(options);
    if (!parameters_get(options->report, "limit") && !lists_objects(options))
        parameters_add(options->report, "limit", exact || as_json ? "2147483647" : TABLE_ROWS);

    g_autoptr(JvmClient) client =
        jvm_client_open(options->operands->pdata[0], options, (ClientNeeds){ .samples = true }, &error);
    if (!client || !output_check(options, client->pid, false, &error))
        return command_fail(EXIT_FAILURE, error->message);
    json_auto_t *heap = exact || has_estimates(client, NULL) ? ask(options, client, exact, &error)
                                                             : sample_and_ask(options, client, duration, &error);
    GString *text = !heap                    ? NULL
                    : as_json                ? command_json_text(heap)
                    : lists_objects(options) ? heap_objects_table(heap)
                                             : make_table(heap);
    return command_end(text && output_write_text(options, client->pid, text, &error), &error);
}
