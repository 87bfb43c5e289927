#include "base/clock.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/waiting.h"
#include "probes/patterns.h"
#include "query/parameters.h"

#include <string.h>

#define USAGE "usage: sidelight trace [-d SECONDS] [-o table|json|timeline|sequence] [-f FILE] PATTERN... TARGET"
#define DEFAULT_DURATION MINUTE

typedef enum { AS_TABLE, AS_JSON, AS_TIMELINE, AS_SEQUENCE } Form;

static const char *const forms[] = { "table", "json", "timeline", "sequence", NULL };

static bool write_result(const Options *options, JvmClient *client, const char *path, Form form, GError **error)
{
    g_autoptr(GArray) parameters = jvm_client_parameters(client, NULL);
    json_auto_t *set = remote_call_json(client->remote, "GET", path, parameters, error);
    if (!set)
        return false;
    command_warn_of_notes(set);
    if (form == AS_JSON)
        return output_write_text(options, client->pid, command_json_text(json_object_get(set, "methods")), error);
    parameters_add(parameters, "format", forms[form]);
    g_autoptr(GBytes) report = remote_call(client->remote, "GET", path, parameters, error);
    g_autofree char *file = output_path(options, client->pid, NULL);
    return report && output_write(file, report, error);
}

static bool trace(const Options *options, const char *target, int64_t duration, Form form, GError **error)
{
    g_autofree char *budget =
        options_get(options, "budget") ? g_strconcat("--probes-budget=", options_get(options, "budget"), NULL) : NULL;
    g_autoptr(JvmClient) client =
        jvm_client_open(target, options, (ClientNeeds){ true, (char *[]){ budget, NULL } }, error);
    if (!client || !output_check(options, client->pid, false, error))
        return false;
    if (budget && !client->is_new)
        command_warn("--budget is left out: the sidecar at %s has its own probes.budget", remote_url(client->remote));
    g_autofree char *name = g_strdup_printf("trace-%08x", g_random_int());
    g_autofree char *path = g_strconcat("/api/v1/probes/", name, NULL);
    g_autoptr(GArray) request = jvm_client_parameters(client, options->request);
    parameters_add(request, "name", name);
    parameters_add(request, "flow", form >= AS_TIMELINE ? "true" : "false");
    waiting_add_seconds(request, duration);
    waiting_catch_signals();
    json_auto_t *added = remote_call_json(client->remote, "POST", "/api/v1/probes", request, error);
    if (!added)
        return false;
    command_warn_of_notes(added);
    size_t count = json_array_size(json_object_get(added, "methods"));
    command_warn("probing %zu %s of JVM %d", count, count == 1 ? "method" : "methods", client->pid);
    waiting_run(client, path, duration);
    bool written = write_result(options, client, path, form, error);
    json_decref(remote_call_json(client->remote, "DELETE", path, NULL, NULL));
    return written;
}

int command_trace(char **arguments)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Options) options = options_parse(arguments, FOR_TRACE, &error);
    if (!options || options->operands->len < 2)
        return command_fail(EXIT_USAGE, options ? USAGE : error->message);
    const char *target = g_ptr_array_steal_index(options->operands, options->operands->len - 1),
               *file = options_get(options, "file");
    for (guint i = 0; i < options->operands->len; i++)
        parameters_add(options->request, "methods", options->operands->pdata[i]);
    g_ptr_array_add(options->operands, NULL);
    int64_t duration = DEFAULT_DURATION;
    int form = file && g_str_has_suffix(file, ".json")  ? AS_JSON
               : file && g_str_has_suffix(file, ".mmd") ? AS_SEQUENCE
                                                        : AS_TABLE;
    if (!patterns_check((char **)options->operands->pdata, &error) ||
        !waiting_parse_duration(options, &duration, &error) ||
        !parameters_parse_duration(options->request, "threshold", &(int64_t){ 0 }, &error) ||
        !parameters_parse_choice(options->own, "output", forms, &form, &error))
        return command_fail(EXIT_USAGE, error->message);
    return command_end(trace(options, target, duration, (Form)form, &error), &error);
}
