#include "cli/options.h"

#include "base/arguments.h"
#include "base/attributes.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/lacking_options.h"
#include "config/labels.h"
#include "config/table.h"
#include "query/parameters.h"

#include <string.h>

enum {
    PROFILES = FOR_COLLECT | FOR_REPORT,
    REMOTE = FOR_COLLECT | FOR_TRACE | FOR_HEAP | FOR_REQUESTS | FOR_MEMORY | FOR_INCIDENTS,
    ALL = REMOTE | FOR_REPORT
};

typedef enum { OWN, REPORT, REQUEST } List;

typedef struct {
    char letter;
    const char *name, *argument; /* a switch has no argument */
    int commands;
    List list;
    const char *parameter, *value; /* if they are not its name, and its argument or true */
    const char *help;
    const LackingOption *lacking; /* or NULL */
} Option;

/* clang-format off */
static const Option table[] = {
    { 'e', "event", "EVENT", FOR_COLLECT, OWN, .help = "cpu, itimer, wall, alloc, live, lock, holders, exceptions, a perf event or Class.method" },
    { 'e', "event", "EVENT", FOR_REPORT, OWN, .help = "which event of a recording, or what collapsed stacks count" },
    { 'i', "interval", "N", FOR_REPORT, OWN, .help = "between the samples of a file that does not say it" },
    { 'd', "duration", "SECONDS", FOR_COLLECT | FOR_TRACE | FOR_HEAP, OWN, .help = "how long to collect (60; for heap, 10)" },
    { 'd', "duration", "SECONDS", FOR_INCIDENTS, OWN, .help = "how long to watch a JVM that has no sidecar (20)" },
    { 'f', "file", "FILE", ALL, OWN, .help = "write there, in the format of its extension; %p is the pid, %t the time, %n a number" },
    { 'o', "output", "FORMAT", PROFILES, OWN,
      .help = "summary, flat[=N], traces[=N], threads, collapsed, tree, svg, html, jfr, pprof, otlp, json" },
    { 'o', "output", "FORMAT", FOR_TRACE, OWN, .help = "table, json, timeline (for Perfetto) or sequence (Mermaid)" },
    { 'o', "output", "FORMAT", FOR_HEAP | FOR_REQUESTS | FOR_MEMORY | FOR_INCIDENTS, OWN, .help = "table or json" },
    { 'i', "interval", "N", FOR_COLLECT, OWN, .help = "between samples of the first event; bare: nanoseconds, or bytes for alloc" },
    { 0, "alloc", "BYTES", FOR_COLLECT, OWN, .help = "also sample allocations, at that interval" },
    { 0, "lock", "N", FOR_COLLECT, OWN, .help = "also sample locks, at that interval" },
    { 0, "wall", "N", FOR_COLLECT, OWN, .help = "also sample wall time, at that interval" },
    { 0, "nativemem", "BYTES", FOR_COLLECT, OWN, .help = "also sample malloc, at that interval" },
    { 0, "nativelock", "N", FOR_COLLECT, OWN, .help = "also sample pthread locks, at that interval" },
    { 0, "live", NULL, FOR_COLLECT, OWN, .help = "of the allocations, only the objects that are still alive" },
    { 0, "all", NULL, FOR_COLLECT, OWN, .help = "cpu, wall, alloc, live, lock, nativemem and nativelock" },
    { 0, "trace", "METHOD", FOR_COLLECT, OWN, .help = "also the calls of Class.method; with :50ms, only those that take so long" },
    { 0, "timeout", "TIME", FOR_COLLECT, OWN, .help = "return at once, and stop after that time, or at hh:mm:ss" },
    { 0, "loop", "TIME", FOR_COLLECT, OWN, .help = "return at once, and write a file that often, or daily at hh:mm:ss" },
    { 0, "threshold", "TIME", FOR_COLLECT | FOR_TRACE, REQUEST, .help = "leave shorter calls of a method out of stacks and flows" },
    { 'j', "jstackdepth", "N", PROFILES, REPORT, "depth", .help = "keep that many frames of a stack" },
    { 'b', "framebuf", "BYTES", FOR_COLLECT, OWN, .help = "the frame buffer's size, where no sidecar runs" },
    { 't', "threads", NULL, PROFILES, REPORT, .help = "show each thread apart" },
    { 's', "simple", NULL, PROFILES, REPORT, .help = "class names without their packages" },
    { 'g', "signatures", NULL, PROFILES, REPORT, .help = "methods with their parameters" },
    { 'a', "annotate", NULL, PROFILES, REPORT, .help = "mark how each frame ran, such as _[j] for compiled" },
    { 0, "sig", NULL, PROFILES, REPORT, "signatures", .help = "the same as -g" },
    { 0, "ann", NULL, PROFILES, REPORT, "annotate", .help = "the same as -a" },
    { 'I', "include", "PATTERN", PROFILES, REPORT, .help = "keep the stacks that have such a frame" },
    { 'X', "exclude", "PATTERN", PROFILES, REPORT, .help = "drop the stacks that have such a frame" },
    { 'X', "exclude", "PATTERN", FOR_TRACE, REQUEST, .help = "do not probe such methods" },
    { 'I', "include", "PATTERN", FOR_HEAP, REPORT, .help = "show only such classes" },
    { 0, "group", "BY", PROFILES, REPORT, .help = "method, class or package" },
    { 0, "total", NULL, PROFILES, OWN, .help = "show time, not the number of samples or waits" },
    { 0, "samples", NULL, PROFILES, OWN, "total", "false", "show that number, which is the default" },
    { 0, "nofree", NULL, PROFILES, OWN, .help = "show all that malloc gave, not only what is still held" },
    { 0, "value", "TYPE", PROFILES, REPORT, .help = "the sample type to show, such as alloc_objects" },
    { 0, "title", "TEXT", PROFILES, REPORT, .help = "the report's title" },
    { 0, "width", "PIXELS", PROFILES, REPORT, .help = "of a flame graph" },
    { 0, "height", "PIXELS", PROFILES, REPORT, .help = "of a frame in it" },
    { 0, "minwidth", "PIXELS", PROFILES, REPORT, .help = "leave narrower frames out" },
    { 0, "reverse", NULL, PROFILES, REPORT, .help = "start from the leaves, and show their callers" },
    { 0, "all-user", NULL, PROFILES, REPORT, "mode", "user", "no kernel frames" },
    { 0, "all-kernel", NULL, PROFILES, REPORT, "mode", "kernel", "only the samples in the kernel" },
    { 0, "idle", NULL, PROFILES, REPORT, .help = "in a wall summary, show the threads that wait for work too" },
    { 0, "no-idle", NULL, PROFILES, REPORT, "idle", "false", "leave the threads that wait for work out of wall time" },
    { 0, "cstack", "MODE", PROFILES, OWN, .help = "fp, dwarf and vm show native frames, and no hides them" },
    { 0, "from", "TIME", FOR_COLLECT, REPORT, .help = "read a sidecar's history instead, from -5m or such a time" },
    { 0, "to", "TIME", FOR_COLLECT, REPORT, .help = "and up to that time" },
    { 0, "from", "TIME", FOR_REQUESTS | FOR_INCIDENTS, REPORT, .help = "since that time (-5m)" },
    { 0, "from", "TIME", FOR_MEMORY, REPORT, .help = "also show the course since that time, such as -1h" },
    { 0, "to", "TIME", FOR_REQUESTS | FOR_MEMORY | FOR_INCIDENTS, REPORT, .help = "and up to that time" },
    { 0, "endpoint", "PATTERN", FOR_REQUESTS, REPORT, .help = "only such endpoints" },
    { 0, "slower-than", "TIME", FOR_REQUESTS, REQUEST, "slower_than", .help = "only the requests that took at least this long" },
    { 0, "limit", "N", FOR_REQUESTS, REQUEST, .help = "slow requests to show (20)" },
    { 0, "trace-id", "ID", FOR_COLLECT, REPORT, "trace_id", .help = "that trace's samples, from a sidecar's history" },
    { 0, "span-id", "ID", FOR_COLLECT, REPORT, "span_id", .help = "likewise those of one request, by its local root span" },
    { 0, "slower-than", "TIME", FOR_COLLECT, REPORT, "slower_than", .help = "keep the requests that took at least this long" },
    { 0, "base-from", "TIME", FOR_COLLECT, REPORT, "base_from", .help = "compare with a sidecar's history from that time" },
    { 0, "base-to", "TIME", FOR_COLLECT, REPORT, "base_to", .help = "and up to that time" },
    { 0, "base-target", "ID", FOR_COLLECT, REPORT, "base_target", .help = "compare with the history of that JVM" },
    { 0, "service-version", "TEXT", FOR_COLLECT, REPORT, "version", .help = "the history of the JVMs of that release" },
    { 0, "base-version", "TEXT", FOR_COLLECT, REPORT, "base_version", .help = "compare with that of another" },
    { 0, "base", "FILE", FOR_REPORT, OWN, .help = "compare with that profile" },
    { 0, "scale", "BY", PROFILES, REPORT, .help = "scale the base to the same time, or to the same total" },
    { 0, "wait", NULL, FOR_TRACE, REQUEST, .help = "accept a pattern whose class is not loaded yet" },
    { 0, "budget", "SHARE", FOR_COLLECT | FOR_TRACE, OWN, .help = "probes.budget, where no sidecar runs" },
    { 0, "exact", NULL, FOR_HEAP, OWN, .help = "count every object; this pauses the JVM" },
    { 0, "gc", NULL, FOR_HEAP, REQUEST, .help = "collect the garbage first; this pauses the JVM" },
    { 0, "references", NULL, FOR_HEAP, REQUEST, .help = "count which classes refer to which; this pauses the JVM" },
    { 0, "paths", "CLASS", FOR_HEAP, REQUEST, .help = "the chains of fields that keep its instances alive; this pauses the JVM" },
    { 0, "instances", "CLASS", FOR_HEAP, REQUEST, .help = "its largest instances, and what allocated them; this pauses the JVM" },
    { 0, "limit", "N", FOR_HEAP, REPORT, .help = "rows to show" },
    { 0, "target", "ID", REMOTE, OWN, .help = "which of a sidecar's JVMs, by its id or pid" },
    { 0, "token-file", "FILE", REMOTE, OWN, .help = "holds the sidecar's token; or SIDELIGHT_HTTP_TOKEN_FILE" },
    { 0, "ca-file", "FILE", REMOTE, OWN, .help = "PEM certificates to trust for the sidecar's HTTPS" },
};
/* clang-format on */

/* The rows that apply to any of the commands, as an array of Option. Parsing and the help both start from it. */
static GArray *list_options(int commands)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(Option));
    for (const Option *option = table; option < table + G_N_ELEMENTS(table); option++)
        if (option->commands & commands)
            g_array_append_vals(rows, option, 1);
    for (const LabelType *type = label_types; type < label_types + LABEL_LIMIT; type++)
        if (type->filter && (commands & PROFILES))
            g_array_append_vals(rows, &(Option){ 0, type->filter, "PATTERN", PROFILES, REPORT, .help = type->help }, 1);
    return rows;
}

static void add_lacking_options(GArray *rows)
{
    for (const LackingOption *each = lacking_options; each->name; each++) {
        Option row = { each->letter, each->name, each->takes_value ? "VALUE" : NULL, PROFILES, .lacking = each };
        g_array_append_val(rows, row);
    }
}

static GArray *list_specs(const GArray *rows)
{
    GArray *specs = g_array_new(FALSE, FALSE, sizeof(OptionSpec));
    for (guint i = 0; i < rows->len; i++) {
        const Option *option = &g_array_index(rows, Option, i);
        OptionSpec spec = { option->name, option->letter, option->argument ? NEXT_WORD_ALWAYS : NEXT_WORD_NEVER,
                            option };
        g_array_append_val(specs, spec);
    }
    return specs;
}

/* By the bits of FOR_COLLECT and its like. */
static const char *const command_names[] = { "collect", "report", "trace", "heap", "requests", "memory", "diagnose" };

static bool fail_as_unknown(const Argument *argument, const GArray *rows, GError **error)
{
    g_autofree char *name = argument_name(argument);
    const char *dashes = argument->word[1] == '-' ? "--" : "-";
    if (strlen(name) <= 1)
        return fail(error, "unknown option %s%s; `sidelight --help` lists them", dashes, name);
    g_autofree const char **names = g_new0(const char *, rows->len + 1);
    for (guint i = 0; i < rows->len; i++)
        names[i] = g_array_index(rows, Option, i).name;
    const char *meant = text_meant(name, names);
    if (argument->word[1] == '-' && g_strcmp0(name, meant) == 0)
        return fail(error, "--%s and its value must be two arguments, or be joined by =", name);
    for (const Option *other = table; other < table + G_N_ELEMENTS(table) && g_strcmp0(name, meant) != 0; other++)
        if (strcmp(name, other->name) == 0)
            return fail(error, "--%s is no option of this command, but of `sidelight %s`", name,
                        command_names[__builtin_ctz((unsigned)other->commands)]);
    if (setting_find(name) && g_strcmp0(name, meant) != 0)
        return fail(error, "--%s is no option of this command, but a setting of `sidelight serve`", name);
    return meant ? fail(error, "unknown option %s%s; did you mean --%s?", dashes, name, meant)
                 : fail(error, "unknown option %s%s; `sidelight --help` lists them", dashes, name);
}

static bool add_lacking_option(Options *options, const LackingOption *option, GError **error)
{
    if (option->lack == LACK_REFUSED)
        return fail(error, "Sidelight has no --%s: %s", option->name, option->advice);
    if (option->lack == LACK_HARMLESS)
        g_ptr_array_add(options->warnings,
                        g_strdup_printf("--%s has no effect in Sidelight: %s", option->name, option->advice));
    return true;
}

static bool add_option(Options *options, const Argument *argument, GError **error)
{
    const Option *option = argument->option->row;
    if (argument->value && !option->argument)
        return fail(error, "--%s takes no value", option->name);
    if (!argument->value && option->argument)
        return fail(error, "%s needs a value: %s", argument->word, option->argument);
    if (option->lacking)
        return add_lacking_option(options, option->lacking, error);
    const char *second_depth = option->letter == 'j' && argument->value ? strchr(argument->value, '/') : NULL;
    g_autofree char *value =
        second_depth ? g_strndup(argument->value, (size_t)(second_depth - argument->value)) : g_strdup(argument->value);
    if (second_depth)
        g_ptr_array_add(options->warnings,
                        g_strdup_printf("the %s of -j has no effect in Sidelight: a deeper stack keeps %s frames",
                                        second_depth, value));
    GArray *lists[] = { [OWN] = options->own, [REPORT] = options->report, [REQUEST] = options->request };
    const char *implied = option->value ? option->value : "true";
    parameters_add(lists[option->list], option->parameter ? option->parameter : option->name, value ? value : implied);
    g_ptr_array_add(options->names, (void *)(uintptr_t)option->name);
    return true;
}

Options *options_parse(char **words, int command, GError **error)
{
    g_autoptr(GArray) rows = list_options(command);
    if (command & PROFILES)
        add_lacking_options(rows);
    g_autoptr(GArray) specs = list_specs(rows);
    g_autoptr(GArray) arguments = arguments_parse(words, specs);
    g_autoptr(Options) options = g_new(Options, 1);
    *options = (Options){ g_ptr_array_new(),   attributes_create(), attributes_create(),
                          attributes_create(), g_ptr_array_new(),   g_ptr_array_new_with_free_func(g_free) };
    for (guint i = 0; i < arguments->len; i++) {
        const Argument *argument = &g_array_index(arguments, Argument, i);
        if (argument->kind == ARGUMENT_OPERAND)
            g_ptr_array_add(options->operands, argument->word);
        else if (argument->kind == ARGUMENT_UNKNOWN ? !fail_as_unknown(argument, rows, error)
                                                    : !add_option(options, argument, error))
            return NULL;
    }
    return g_steal_pointer(&options);
}

void options_destroy(Options *options)
{
    g_ptr_array_unref(options->operands);
    g_array_unref(options->report);
    g_array_unref(options->request);
    g_array_unref(options->own);
    g_ptr_array_unref(options->names);
    g_ptr_array_unref(options->warnings);
    g_free(options);
}

const char *options_get(const Options *options, const char *name)
{
    return parameters_get(options->own, name);
}

GStrv options_get_list(const Options *options, const char *name)
{
    g_auto(GStrv) all = parameters_get_all(options->own, name);
    g_autofree char *joined = all ? g_strjoinv(",", all) : g_strdup("");
    return g_strsplit(joined, ",", -1);
}

void options_warn(const Options *options)
{
    for (guint i = 0; i < options->warnings->len; i++)
        command_warn("%s", (const char *)options->warnings->pdata[i]);
}

void options_warn_of_idle(const Options *options, const char *const *names, const char *cause)
{
    for (; *names; names++)
        if (g_ptr_array_find_with_equal_func(options->names, *names, g_str_equal, NULL))
            command_warn("--%s has no effect: %s", *names, cause);
}

bool options_check_range(const Options *options, GError **error)
{
    return parameters_parse_time(options->report, "from", clock_now(), &(int64_t){ 0 }, error) &&
           parameters_parse_time(options->report, "to", clock_now(), &(int64_t){ 0 }, error);
}

bool options_want_json(const Options *options, bool *as_json, GError **error)
{
    const char *file = options_get(options, "file");
    int choice = file && g_str_has_suffix(file, ".json");
    bool parsed =
        parameters_parse_choice(options->own, "output", (const char *const[]){ "table", "json", NULL }, &choice, error);
    *as_json = choice != 0;
    return parsed;
}

void options_append_help(GString *out, int commands)
{
    g_autoptr(GArray) rows = list_options(commands);
    for (guint i = 0; i < rows->len; i++) {
        const Option *option = &g_array_index(rows, Option, i);
        g_autofree char *spelling = g_strdup_printf("--%s %s", option->name, option->argument ? option->argument : "");
        g_string_append_printf(out, "  %c%c%c %-22s%s\n", option->letter ? '-' : ' ',
                               option->letter ? option->letter : ' ', option->letter ? ',' : ' ', spelling,
                               option->help);
    }
}
