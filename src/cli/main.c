#include "base/text.h"
#include "cli/commands.h"
#include "config/settings.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

static const char *const names[] = { "serve", "run", "agent", NULL };
static Command *const commands[] = { command_serve, command_run, command_agent };

int command_fail(int status, const char *message)
{
    g_autoptr(GString) line = g_string_new("sidelight: ");
    text_append_printable(line, message, "");
    (void)fprintf(stderr, "%s\n", line->str);
    return status;
}

void command_ignore_write_signals(void)
{
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
}

static void print_help(FILE *out)
{
    g_autoptr(GString) help = g_string_new(
        "Sidelight, a continuous profiler for JVMs.\n\n"
        "  sidelight serve [--config FILE] [--check] [SETTINGS]   profile JVMs, serve and push the results\n"
        "  sidelight run [SETTINGS] -- COMMAND                    run a program with the sidecar beside it\n"
        "  sidelight agent DIR                                    write DIR/libsidelight.so, for -agentpath\n"
        "  sidelight --version\n\n"
        "Settings. --otlp-endpoint is also SIDELIGHT_OTLP_ENDPOINT, and otlp.endpoint in the file.\n\n");
    settings_append_help(help);
    (void)fputs(help->str, out);
}

static bool asks_for_help(char **arguments)
{
    for (char **word = arguments; *word && strcmp(*word, "--") != 0; word++)
        if (strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0)
            return true;
    return strcmp(arguments[0], "help") == 0;
}

int main(int count, char **arguments)
{
    if (count < 2 || g_ascii_strcasecmp(arguments[1], "run") != 0)
        command_ignore_write_signals();
    if (count < 2 || asks_for_help(arguments + 1)) {
        print_help(count < 2 ? stderr : stdout);
        return count < 2 ? EXIT_USAGE : EXIT_SUCCESS;
    }
    if (strcmp(arguments[1], "--version") == 0 || strcmp(arguments[1], "version") == 0) {
        puts("sidelight " SIDELIGHT_VERSION);
        return EXIT_SUCCESS;
    }
    int index = text_index(arguments[1], names);
    if (index >= 0)
        return commands[index](arguments + 2);
    g_autofree char *message = g_strdup_printf("unknown command \"%s\"; did you mean \"%s\"?", arguments[1],
                                               text_nearest(arguments[1], names));
    return command_fail(EXIT_USAGE, message);
}
