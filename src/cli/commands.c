#include "cli/commands.h"

#include "base/text.h"
#include "cli/target_name.h"

#include <signal.h>
#include <stdio.h>

void command_warn(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GString) line = g_string_new("sidelight: ");
    text_append_printable(line, message, "");
    (void)fprintf(stderr, "%s\n", line->str);
}

int command_fail(int status, const char *message)
{
    command_warn("%s", message);
    return status;
}

int command_end(bool done, GError **error)
{
    return done ? EXIT_SUCCESS
                : command_fail(g_error_matches(*error, TARGET_NAME_ERROR, TARGET_NAME_UNKNOWN) ? EXIT_USAGE
                                                                                               : EXIT_FAILURE,
                               (*error)->message);
}

int command_fail_on_operands(const GPtrArray *operands)
{
    static const char *const words[] = { "collect", "start",  "resume", "stop",  "dump",     "status", "list",
                                         "check",   "report", "trace",  "heap",  "requests", "memory", "diagnose",
                                         "pauses",  "serve",  "run",    "agent", NULL };
    const char *first = operands->len > 0 ? operands->pdata[0] : NULL, *meant = first ? text_meant(first, words) : NULL;
    if (!first)
        command_warn("name a JVM: by its pid, its main class or jar, `jps` for the only one, or its sidecar's URL");
    else if (meant)
        command_warn("there is one TARGET, and \"%s\" is no command; did you mean \"%s\"?", first, meant);
    else
        command_warn("there is one TARGET, and \"%s\" is no command; `sidelight --help` lists them", first);
    return EXIT_USAGE;
}

void command_warn_of_notes(const json_t *probes)
{
    static size_t told;
    const json_t *notes = json_object_get(probes, "notes");
    for (; told < json_array_size(notes); told++)
        if (json_is_string(json_array_get(notes, told)))
            command_warn("%s", json_string_value(json_array_get(notes, told)));
}

GString *command_json_text(const json_t *value)
{
    enum { DIGITS = 14 };
    g_autofree char *text = json_dumps(value, JSON_INDENT(2) | JSON_REAL_PRECISION(DIGITS));
    return g_string_append_c(g_string_new(text), '\n');
}

void command_ignore_write_signals(void)
{
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
}
