#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/jvm_client.h"
#include "cli/output.h"
#include "exporters/formats/report_text.h"
#include "query/parameters.h"
#include "query/request_filter.h"

#include <inttypes.h>

#define TABLE_ROWS "20"

static void append_time(GString *out, const json_t *row, const char *key)
{
    g_autofree char *text = report_amount("nanoseconds", json_nanoseconds(row, key));
    g_string_append_printf(out, "%9s ", json_is_number(json_object_get(row, key)) ? text : "-");
}

static void append_endpoint(GString *out, const json_t *row)
{
    text_append_printable(g_string_append_c(out, ' '), json_text(row, "endpoint"), "");
    g_string_append_c(out, '\n');
}

static void append_endpoints(GString *out, const json_t *endpoints)
{
    static const char *const times[] = { "p50_seconds", "p99_seconds", "cpu_seconds", "wall_seconds", "lock_seconds" };
    g_string_append_printf(out, "%9s %9s %9s %9s %9s %9s %9s  endpoint\n", "requests", "p50", "p99", "cpu", "wall",
                           "lock", "allocated");
    size_t index;
    const json_t *row;
    json_array_foreach(endpoints, index, row)
    {
        g_string_append_printf(out, "%9" PRId64 " ", json_whole(row, "requests"));
        for (size_t i = 0; i < G_N_ELEMENTS(times); i++)
            append_time(out, row, times[i]);
        g_autofree char *bytes = report_amount("bytes", json_whole(row, "alloc_bytes"));
        g_string_append_printf(out, "%9s ", bytes);
        append_endpoint(out, row);
    }
}

static void append_requests(GString *out, const json_t *requests, const char *target)
{
    if (json_array_size(requests) == 0) {
        g_string_append(out, "\nNo request was slow.\n");
        return;
    }
    g_string_append_printf(out, "\n%9s  %-24s  %-32s  %-16s  endpoint\n", "duration", "start", "trace id", "span id");
    size_t index;
    const json_t *row;
    json_array_foreach(requests, index, row)
    {
        append_time(out, row, "duration_seconds");
        g_autofree char *start = json_time_text(row, "start");
        g_autofree char *ids =
            g_strdup_printf(" %-24s  %-32s  %-16s ", start, json_text(row, "trace_id"), json_text(row, "span_id"));
        text_append_printable(out, ids, "");
        append_endpoint(out, row);
    }
    g_autofree char *command = g_strdup_printf("sidelight -e wall --total --span-id %s -f request.html %s",
                                               json_text(json_array_get(requests, 0), "span_id"), target);
    text_append_printable(g_string_append(out, "\nFor the first one's flame graph: "), command, "");
    g_string_append_c(out, '\n');
}

static void warn_if_not_followed(JvmClient *client)
{
    json_auto_t *targets = remote_call_json(client->remote, "GET", "/api/v1/targets", NULL, NULL);
    size_t index;
    const json_t *target;
    json_array_foreach(targets, index, target)
    {
        const char *message = json_text(json_object_get(target, "spans"), "message");
        if (*message && strcmp(json_text(target, "id"), client->id) == 0)
            command_warn("%s", message);
    }
}

static GString *ask(const Options *options, JvmClient *client, bool as_json, GError **error)
{
    g_autoptr(GArray) parameters = jvm_client_parameters(client, options->report);
    json_auto_t *endpoints = remote_call_json(client->remote, "GET", "/api/v1/endpoints", parameters, error);
    parameters_add(parameters, "limit", TABLE_ROWS);
    parameters_add_all(parameters, options->request);
    json_auto_t *requests =
        endpoints ? remote_call_json(client->remote, "GET", "/api/v1/requests", parameters, error) : NULL;
    if (!requests)
        return NULL;
    warn_if_not_followed(client);
    json_auto_t *both = json_pack("{sO sO}", "endpoints", endpoints, "requests", requests);
    if (as_json)
        return command_json_text(both);
    GString *out = g_string_new(NULL);
    append_endpoints(out, endpoints);
    append_requests(out, requests, options->operands->pdata[0]);
    return out;
}

int command_requests(char **arguments)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Options) options = options_parse(arguments, FOR_REQUESTS, &error);
    bool as_json = false;
    if (!options || !request_filter_parse(&(RequestFilter){ 0 }, options->request, &error) ||
        !parameters_parse_count(options->request, "limit", 1, INT32_MAX, &(int64_t){ 0 }, &error) ||
        !options_check_range(options, &error) || !options_want_json(options, &as_json, &error))
        return command_fail(EXIT_USAGE, error->message);
    if (options->operands->len != 1)
        return command_fail_on_operands(options->operands);
    g_autoptr(JvmClient) client = jvm_client_open(options->operands->pdata[0], options, (ClientNeeds){ 0 }, &error);
    if (g_error_matches(error, JVM_CLIENT_ERROR, JVM_CLIENT_NO_SIDECAR))
        return command_fail(EXIT_FAILURE, "that JVM has no sidecar, and only a sidecar keeps its requests; start one "
                                          "with `sidelight serve --spans-enabled`");
    GString *text =
        client && output_check(options, client->pid, false, &error) ? ask(options, client, as_json, &error) : NULL;
    return command_end(text && output_write_text(options, client->pid, text, &error), &error);
}
