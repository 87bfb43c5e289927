#include "base/text.h"
#include "cli/commands.h"
#include "config/settings.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

static const char *const names[] = { "serve", "agent", NULL };
static Command *const commands[] = { command_serve, command_agent };

int command_fail(int status, const char *message)
{
    g_autoptr(GString) line = g_string_new("sidelight: ");
    text_append_printable(line, message, "");
    (void)fprintf(stderr, "%s\n", line->str);
    return status;
}

static void print_help(FILE *out)
{
    g_autoptr(GString) help = g_string_new(
        "Sidelight, a continuous profiler for JVMs.\n\n"
        "  sidelight serve [--config FILE] [--check] [SETTINGS]   profile JVMs, serve and push the results\n"
        "  sidelight agent DIR                                    write DIR/libsidelight.so, for -agentpath\n"
        "  sidelight --version\n\n"
        "Settings. --otlp-endpoint is also SIDELIGHT_OTLP_ENDPOINT, and otlp.endpoint in the file.\n\n");
    settings_append_help(help);
    (void)fputs(help->str, out);
}

static bool asks_for_help(char **arguments)
{
    return strcmp(arguments[0], "help") == 0 || g_strv_contains((const char *const *)arguments, "--help") ||
           g_strv_contains((const char *const *)arguments, "-h");
}

int main(int count, char **arguments)
{
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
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
