#include "cli/reports.h"

#include "base/attributes.h"
#include "base/clock.h"
#include "base/error.h"
#include "cli/output.h"
#include "exporters/formats/formats.h"
#include "query/parameters.h"
#include "query/profile_request.h"

#include <string.h>

#define DEFAULT_OUTPUT "summary,traces=200,flat=200"

static const char *output_by_extension(const char *path)
{
    const Format *format = path ? format_of_file(path) : NULL;
    return format ? format->name : DEFAULT_OUTPUT;
}

/* Each is a format, with =N for a limit. */
static GStrv list_outputs(const Options *options)
{
    g_auto(GStrv) given = options_get_list(options, "output");
    return *given ? g_steal_pointer(&given) : g_strsplit(output_by_extension(options_get(options, "file")), ",", -1);
}

static char *format_of(const char *output)
{
    g_autofree char *name = g_ascii_strdown(output, (gssize)strcspn(output, "="));
    return g_strdup(strcmp(name, "flamegraph") == 0 ? "html" : strcmp(name, "folded") == 0 ? "collapsed" : name);
}

/* All zeros for an unknown one, which the parsing of the parameters refuses. */
static Format row_of(const char *output)
{
    g_autofree char *name = format_of(output);
    const Format *format = format_find(name);
    return format ? *format : (Format){ 0 };
}

static bool is_prose(const char *output)
{
    return row_of(output).is_prose;
}

static int usual_column(const Options *options, const ProfileType *type)
{
    if (options_get(options, "nofree") && type == profile_type_find("nativemem"))
        return 1; /* all that was allocated */
    /* Samples of allocations are in proportion to bytes, and holders have no count, so those show the weight. */
    bool has_choice = type->column_count > 1 &&
                      !(profile_type_events(type) & (events_where(event_is_snapshot) | EVENT_BIT(EVENT_HOLDERS)));
    return has_choice ? g_strcmp0(options_get(options, "total"), "true") == 0 : type->default_column;
}

int reports_shown_column(const Options *options, const ProfileType *type)
{
    const char *value = parameters_get(options->report, "value");
    for (int column = 0; value && column < type->column_count; column++)
        if (g_ascii_strcasecmp(value, type->columns[column].value.type) == 0)
            return column;
    return usual_column(options, type);
}

static GArray *parameters_for(const Options *options, const ReportedEvent *event, const char *output)
{
    GArray *parameters = attributes_create();
    g_autofree char *format = format_of(output);
    parameters_add(parameters, "format", format);
    if (strchr(output, '='))
        parameters_add(parameters, "limit", strchr(output, '=') + 1);
    if (strcmp(format, "pprof") != 0 || options_get(options, "nofree"))
        parameters_add(parameters, "value", event->type->columns[usual_column(options, event->type)].value.type);
    if (g_strcmp0(options_get(options, "cstack"), "no") == 0)
        parameters_add(parameters, "native", "false");
    parameters_add_all(parameters, options->report);
    return parameters;
}

static bool check_cstack(const char *mode, GError **error)
{
    static const char *const modes[] = { "fp", "dwarf", "vm", "vmx", "no", NULL };
    if (g_strcmp0(mode, "lbr") == 0)
        return fail(error, "--cstack lbr is not supported: Sidelight unwinds a copy of the stack, and reads no branch "
                           "records; use dwarf");
    return !mode || g_strv_contains(modes, mode) ||
           fail(error, "unknown --cstack \"%s\"; choose from: fp, dwarf, vm, no", mode);
}

/* A flight recording has one event type for CPU time and perf events, so its readers would add them up. */
static bool shares_one_file(const char *output, const GArray *reported)
{
    int alike = 0;
    for (guint i = 0; i < reported->len; i++)
        alike +=
            event_types[column_event(g_array_index(reported, ReportedEvent, i).type->columns)].jfr == JFR_AS_EXECUTION;
    return is_prose(output) || (row_of(output).encode == jfr_encode && alike < 2);
}

bool reports_are_recordings(const Options *options)
{
    g_auto(GStrv) outputs = list_outputs(options);
    return row_of(*outputs).encode == jfr_encode;
}

static void warn_of_idle_options(const Options *options, const GArray *reported, const char *output)
{
    Format format = row_of(output);
    bool is_bare = format.is_binary || format.encode == collapsed_encode, has_malloc = false,
         has_base = options_get(options, "base");
    g_autofree char *cause = g_strdup_printf("the format %s has no place for it", format.name);
    if (is_bare || format.is_prose)
        options_warn_of_idle(options, OPTION_NAMES("width", "height", "minwidth"), cause);
    if (is_bare)
        options_warn_of_idle(options, format.is_binary ? OPTION_NAMES("title", "reverse") : OPTION_NAMES("title"),
                             cause);
    for (guint i = 0; i < reported->len; i++)
        has_malloc |= g_array_index(reported, ReportedEvent, i).type == profile_type_find("nativemem");
    if (!has_malloc)
        options_warn_of_idle(options, OPTION_NAMES("nofree"), "it is for nativemem");
    for (guint i = 0; i < options->report->len; i++)
        has_base |= g_str_has_prefix(g_array_index(options->report, Attribute, i).key, "base_");
    if (!has_base)
        options_warn_of_idle(options, OPTION_NAMES("scale"), "there is no base to compare with");
}

bool reports_check_options(const Options *options, const GArray *reported, GError **error)
{
    g_auto(GStrv) outputs = list_outputs(options);
    for (char **output = outputs; *output; output++) {
        for (guint i = 0; i < reported->len; i++) {
            g_autoptr(GArray) parameters = parameters_for(options, &g_array_index(reported, ReportedEvent, i), *output);
            g_auto(ProfileRequest) request = { 0 };
            if (!profile_request_parse(&request, g_array_index(reported, ReportedEvent, i).type, parameters,
                                       clock_now(), error))
                return false;
        }
        if (outputs[1] && !is_prose(*output))
            return fail(
                error,
                "only summary, flat, traces and threads can be written together; save pprof, and make the others "
                "with `sidelight report`");
    }
    g_autofree char *path = output_path(options, 0, NULL);
    if (reported->len > 1 && !shares_one_file(*outputs, reported) && !path)
        return fail(
            error, "each event needs a file of its own in that format; name one with -f, and the event is added to it");
    if (*outputs)
        warn_of_idle_options(options, reported, *outputs);
    return check_cstack(options_get(options, "cstack"), error) && output_check_pattern(options, error);
}

bool reports_check_output(const Options *options, int pid, GError **error)
{
    g_auto(GStrv) outputs = list_outputs(options);
    return output_check(options, pid, row_of(*outputs).is_binary, error);
}

/* The reports after the first lose the heading that they all have. */
static bool append_event(GString *out, const Options *options, const ReportedEvent *event, ReportMaker *make,
                         void *context, GError **error)
{
    g_auto(GStrv) outputs = list_outputs(options);
    for (char **output = outputs; *output; output++) {
        g_autoptr(GArray) parameters = parameters_for(options, event, *output);
        if (out->len > 0 && row_of(*output).encode == jfr_encode) /* the first chunk has them */
            parameters_add(parameters, "pauses", "false");
        g_autoptr(GBytes) report = make(event, parameters, context, error);
        if (!report)
            return false;
        gsize length;
        const char *start = g_bytes_get_data(report, &length),
                   *body = output > outputs && length ? memmem(start, length, "\n\n", 2) : NULL;
        size_t skipped = output == outputs ? 0 : body ? (size_t)(body + 1 - start) : length;
        if (length > skipped)
            g_string_append_len(out, start + skipped, (gssize)(length - skipped));
    }
    return true;
}

bool reports_write(const Options *options, const GArray *reported, int pid, ReportMaker *make, void *context,
                   GError **error)
{
    g_auto(GStrv) outputs = list_outputs(options);
    bool apart = reported->len > 1 && !shares_one_file(*outputs, reported);
    g_autoptr(GString) out = g_string_new(NULL);
    for (guint i = 0; i < reported->len; i++) {
        const ReportedEvent *event = &g_array_index(reported, ReportedEvent, i);
        g_string_append(out, out->len && is_prose(*outputs) ? "\n" : "");
        if (!append_event(out, options, event, make, context, error))
            return false;
        if (!apart && i + 1 < reported->len)
            continue;
        g_autoptr(GBytes) bytes = g_bytes_new_static(out->str, out->len);
        g_autofree char *path = output_path(options, pid, apart ? event->name : NULL);
        if (!output_write(path, bytes, error))
            return false;
        g_string_truncate(out, 0);
    }
    return true;
}
