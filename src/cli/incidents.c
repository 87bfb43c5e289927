/* The commands diagnose and pauses. */
#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/jvm_client.h"
#include "cli/output.h"
#include "cli/waiting.h"
#include "exporters/formats/report_text.h"

#include <string.h>

#define USUAL_DURATION (20 * SECOND)

typedef struct {
    const json_t *list;
    const char *target; /* as further commands need it */
    int pid;
} Answer;

typedef void Printer(GString *out, const Answer *answer);

static void append_time(GString *out, const json_t *object, const char *key)
{
    g_autofree char *text = json_time_text(object, key);
    g_string_append(out, text);
}

static void append_line(GString *out, const char *before, const char *text)
{
    text_append_printable(g_string_append(out, before), text, "");
}

static void print_findings(GString *out, const Answer *answer)
{
    if (json_array_size(answer->list) == 0)
        g_string_append_printf(out, "Nothing was found wrong with JVM %d.\n", answer->pid);
    size_t index;
    const json_t *finding;
    json_array_foreach(answer->list, index, finding)
    {
        append_line(out, index ? "\n" : "", json_text(finding, "severity"));
        append_line(out, ": ", json_text(finding, "kind"));
        append_time(g_string_append(out, ", "), finding, "from");
        append_time(g_string_append(out, " to "), finding, "to");
        append_line(out, "\n  ", json_text(finding, "message"));
        append_line(out, "\n  ", json_text(finding, "advice"));
        append_line(out, "\n  $ ", json_text(finding, "command"));
        append_line(out, " ", answer->target);
        g_string_append_c(out, '\n');
    }
}

static void print_pauses(GString *out, const Answer *answer)
{
    g_string_append_printf(out, "%-24s %9s %6s  %-9s  cause\n", "start", "duration", "count", "kind");
    size_t index;
    const json_t *pause;
    json_array_foreach(answer->list, index, pause)
    {
        g_autofree char *duration = report_amount("nanoseconds", json_nanoseconds(pause, "duration_seconds"));
        g_autofree char *kind = g_strdup_printf("%-9s", json_text(pause, "kind"));
        append_time(out, pause, "start");
        g_string_append_printf(out, " %9s %6" G_GINT64_FORMAT, duration, json_whole(pause, "count"));
        append_line(out, "  ", kind);
        append_line(out, "  ", json_text(pause, "cause"));
        if (*json_text(pause, "collector"))
            append_line(out, "; ", json_text(pause, "collector"));
        if (*json_text(pause, "caller"))
            append_line(out, "; called in ", json_text(pause, "caller"));
        g_string_append_c(out, '\n');
    }
}

static void append_word(GString *out, const char *word)
{
    bool is_plain = *word && !word[strspn(word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_./:")];
    g_autofree char *quoted = is_plain ? g_strdup(word) : g_shell_quote(word);
    g_string_append(out, quoted);
}

/* The options that lead to the same JVM, and the operand. */
static char *spell_target(const Options *options)
{
    static const char *const names[] = { "target", "token-file", "ca-file" };
    GString *out = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (!options_get(options, names[i]))
            continue;
        g_string_append_printf(out, "--%s ", names[i]);
        append_word(out, options_get(options, names[i]));
        g_string_append_c(out, ' ');
    }
    append_word(out, options->operands->pdata[0]);
    return g_string_free(out, FALSE);
}

static GString *ask(const Options *options, JvmClient *client, const char *path, Printer *print, GError **error)
{
    g_autoptr(GArray) parameters = jvm_client_parameters(client, options->report);
    json_auto_t *list = remote_call_json(client->remote, "GET", path, parameters, error);
    if (!list || !print)
        return list ? command_json_text(list) : NULL;
    g_autofree char *target = spell_target(options);
    GString *out = g_string_new(NULL);
    print(out, &(Answer){ list, target, client->pid });
    return out;
}

/* A sidecar that is there answers from its history, even if its JVM is paused or has gone. */
static JvmClient *open_client(const Options *options, GError **error)
{
    const char *target = options->operands->pdata[0];
    JvmClient *client = jvm_client_open(target, options, (ClientNeeds){ false }, error);
    if (client && client->is_temporary) {
        fail(error, "another command is profiling JVM %d, and samples only its own events; ask again when it has ended",
             client->pid);
        g_clear_pointer(&client, jvm_client_close);
    }
    if (options->report->len > 0 || !g_error_matches(*error, JVM_CLIENT_ERROR, JVM_CLIENT_NO_SIDECAR))
        return client;
    g_clear_error(error);
    return jvm_client_open(
        target, options, (ClientNeeds){ true, (char *[]){ (char[]){ "--window=5s" }, NULL }, .at_once = true }, error);
}

static int run(char **arguments, const char *path, Printer *print)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Options) options = options_parse(arguments, FOR_INCIDENTS, &error);
    bool as_json = false;
    int64_t duration = USUAL_DURATION;
    if (!options || !options_check_range(options, &error) || !waiting_parse_duration(options, &duration, &error) ||
        !options_want_json(options, &as_json, &error))
        return command_fail(EXIT_USAGE, error->message);
    if (options->operands->len != 1)
        return command_fail_on_operands(options->operands);
    g_autoptr(JvmClient) client = open_client(options, &error);
    bool is_ready = client && output_check(options, client->pid, false, &error);
    if (is_ready && client->is_new) {
        waiting_catch_signals();
        waiting_run(client, NULL, duration);
    }
    GString *text = is_ready ? ask(options, client, path, as_json ? NULL : print, &error) : NULL;
    return command_end(text && output_write_text(options, client->pid, text, &error), &error);
}

int command_diagnose(char **arguments)
{
    return run(arguments, "/api/v1/findings", print_findings);
}

int command_pauses(char **arguments)
{
    return run(arguments, "/api/v1/pauses", print_pauses);
}
