#include "cli/dispatch.h"

#include "cli/commands.h"
#include "cli/options.h"
#include "config/settings.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *name;
    Command *run;
    int options; /* 0 for the settings, or -1 for none */
    const char *usage, *does;
} CommandRow;

/* The first is the default. */
static const CommandRow entries[] = {
    { "collect", command_collect, FOR_COLLECT, "[ACTION] [OPTIONS] TARGET",
      "one profile; ACTION is collect, start, resume, stop, dump, status, list or check" },
    { "report", command_report, FOR_REPORT, "report FILE... [--base FILE] [OPTIONS]",
      "merge or compare saved pprof, JFR or collapsed files; or a history.dir" },
    { "trace", command_trace, FOR_TRACE, "trace [OPTIONS] PATTERN... TARGET", "count and time the methods that match" },
    { "heap", command_heap, FOR_HEAP, "heap [OPTIONS] TARGET", "memory by class" },
    { "memory", command_memory, FOR_MEMORY, "memory [OPTIONS] TARGET", "where the resident memory is" },
    { "requests", command_requests, FOR_REQUESTS, "requests [OPTIONS] TARGET",
      "endpoints, and their slowest requests" },
    { "diagnose", command_diagnose, FOR_INCIDENTS, "diagnose [OPTIONS] TARGET", "what is wrong, and what to do" },
    { "pauses", command_pauses, FOR_INCIDENTS, "pauses [OPTIONS] TARGET", "GC pauses, long safepoints and throttling" },
    { "serve", command_serve, 0, "serve [--config FILE] [--check] [SETTINGS]",
      "profile JVMs all the time; serve and push the results" },
    { "run", command_run, 0, "run [--config FILE] [SETTINGS] -- COMMAND", "run a program with the sidecar beside it" },
    { "agent", command_agent, -1, "agent DIR", "write DIR/libsidelight.so, for -agentpath" },
};

static void print_help(FILE *out, const CommandRow *only)
{
    g_autoptr(GString) help = g_string_new(only ? "" : "Sidelight, a continuous profiler for JVMs.\n\n");
    for (const CommandRow *entry = entries; entry < entries + G_N_ELEMENTS(entries); entry++)
        if (!only || entry == only)
            g_string_append_printf(help, "  sidelight %-44s%s\n", entry->usage, entry->does);
    if (!only || only->options > 0) {
        g_string_append(help, only && only->options == FOR_REPORT
                                  ? "\n"
                                  : "\nTARGET is a pid, a main class or jar, `jps` for the only JVM, a sidecar's URL, "
                                    "or a history.dir.\n\n");
        options_append_help(help, only ? only->options : FOR_COLLECT);
    }
    if (!only)
        g_string_append(
            help,
            "\n`sidelight COMMAND --help` has the options of the other commands, and -v or --version the version.\n");
    if (!only || only->options == 0) {
        g_string_append(
            help, "\nSettings. --otlp-endpoint is also SIDELIGHT_OTLP_ENDPOINT, and otlp.endpoint in the file.\n\n");
        settings_append_help(help);
    }
    (void)fputs(help->str, out);
}

static const CommandRow *find_entry(const char *name)
{
    for (const CommandRow *entry = entries; name && entry < entries + G_N_ELEMENTS(entries); entry++)
        if (g_ascii_strcasecmp(entry->name, name) == 0)
            return entry;
    return NULL;
}

static bool has_flag(char **arguments, const char *brief, const char *full)
{
    for (; *arguments && strcmp(*arguments, "--") != 0; arguments++)
        if (strcmp(*arguments, brief) == 0 || strcmp(*arguments, full) == 0)
            return true;
    return false;
}

int cli_dispatch(int count, char **arguments)
{
    if (count < 2) {
        print_help(stderr, NULL);
        return EXIT_USAGE;
    }
    const CommandRow *entry = find_entry(arguments[1]);
    if (!entry || entry->run != command_run)
        command_ignore_write_signals();
    if (strcmp(arguments[1], "help") == 0 || has_flag(arguments + 1, "-h", "--help")) {
        print_help(stdout, entry ? entry : strcmp(arguments[1], "help") == 0 ? find_entry(arguments[2]) : NULL);
        return EXIT_SUCCESS;
    }
    if (strcmp(arguments[1], "version") == 0 || has_flag(arguments + 1, "-v", "--version")) {
        puts("sidelight " SIDELIGHT_VERSION);
        return EXIT_SUCCESS;
    }
    return entry && entry != entries ? entry->run(arguments + 2) : command_collect(arguments + 1);
}
