#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/jvm_client.h"
#include "cli/output.h"
#include "exporters/formats/report_text.h"
#include "query/parameters.h"

enum { COURSE_ROWS = 20 };

static void append_bytes(GString *out, int width, int64_t bytes)
{
    g_autofree char *text = report_amount("bytes", llabs(bytes));
    g_autofree char *with_sign = g_strconcat(bytes < 0 ? "-" : "", text, NULL);
    g_string_append_printf(out, "%*s", width, with_sign);
}

static void append_time(GString *out, const json_t *account)
{
    g_autofree char *text = json_time_text(account, "time");
    g_string_append(out, text);
}

static int64_t bytes_of_region(const json_t *account, size_t index)
{
    return json_whole(json_array_get(json_object_get(account, "regions"), index), "resident_bytes");
}

static void append_heading(GString *out, const json_t *memory, int pid)
{
    g_string_append_printf(out, "JVM %d at ", pid);
    append_time(out, memory);
    append_bytes(g_string_append(out, ": "), 0, json_whole(memory, "resident_bytes"));
    g_string_append(out, " resident");
    if (json_whole(memory, "limit_bytes")) {
        append_bytes(g_string_append(out, ". Its container uses "), 0, json_whole(memory, "container_bytes"));
        append_bytes(g_string_append(out, " of "), 0, json_whole(memory, "limit_bytes"));
    }
    if (*json_text(memory, "exit_cause"))
        text_append_printable(g_string_append(out, ".\nIt has exited: "), json_text(memory, "exit_cause"), "");
    g_string_append(out, ".\n");
}

/* first is the course's first account, or NULL. */
static void append_regions(GString *out, const json_t *memory, const json_t *first)
{
    g_string_append_printf(out, "\n%10s %6s%s  region\n", "resident", "share", first ? "     growth" : "");
    size_t index;
    const json_t *region;
    json_array_foreach(json_object_get(memory, "regions"), index, region)
    {
        int64_t bytes = bytes_of_region(memory, index);
        append_bytes(out, 10, bytes);
        g_string_append_printf(out, " %5.1f%%",
                               100.0 * (double)bytes / (double)MAX(json_whole(memory, "resident_bytes"), 1));
        if (first)
            append_bytes(out, 11, bytes - bytes_of_region(first, index));
        text_append_printable(g_string_append(out, "  "), json_text(region, "name"), "");
        g_string_append_c(out, '\n');
    }
}

static void append_course(GString *out, const json_t *series)
{
    size_t length = json_array_size(series), rows = MIN(length, COURSE_ROWS);
    g_string_append_printf(out, "\n%10s  time\n", "resident");
    for (size_t row = 0; row < rows; row++) {
        const json_t *account = json_array_get(series, row * (length - 1) / MAX(rows - 1, 1));
        append_bytes(out, 10, json_whole(account, "resident_bytes"));
        append_time(g_string_append(out, "  "), account);
        g_string_append_c(out, '\n');
    }
}

static GString *ask(const Options *options, JvmClient *client, bool as_json, GError **error)
{
    g_autoptr(GArray) parameters = jvm_client_parameters(client, options->report);
    json_auto_t *memory = remote_call_json(client->remote, "GET", "/api/v1/memory", parameters, error);
    if (!memory || as_json)
        return memory ? command_json_text(memory) : NULL;
    const json_t *series = json_object_get(memory, "series");
    GString *out = g_string_new(NULL);
    append_heading(out, memory, client->pid);
    append_regions(out, memory, json_array_get(series, 0));
    if (series)
        append_course(out, series);
    return out;
}

int command_memory(char **arguments)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Options) options = options_parse(arguments, FOR_MEMORY, &error);
    bool as_json = false;
    if (!options || !options_check_range(options, &error) || !options_want_json(options, &as_json, &error))
        return command_fail(EXIT_USAGE, error->message);
    if (options->operands->len != 1)
        return command_fail_on_operands(options->operands);
    g_autoptr(JvmClient) client =
        jvm_client_open(options->operands->pdata[0], options, (ClientNeeds){ options->report->len == 0 }, &error);
    GString *text =
        client && output_check(options, client->pid, false, &error) ? ask(options, client, as_json, &error) : NULL;
    return command_end(text && output_write_text(options, client->pid, text, &error), &error);
}
