#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/units.h"
#include "cli/collect_options.h"
#include "cli/commands.h"
#include "cli/target_name.h"
#include "exporters/readers/saved_bytes.h"
#include "exporters/readers/saved_profiles.h"
#include "query/parameters.h"
#include "query/profile_request.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    const Options *options;
    SavedProfiles *saved;
} ReportJob;

static bool read_files(SavedProfiles *saved, char **paths, bool is_base, GError **error)
{
    for (; paths && *paths; paths++) {
        auto_fd fd = strcmp(*paths, "-") == 0 ? dup(STDIN_FILENO) : open(*paths, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return fail(error, "cannot read %s: %s", *paths, g_strerror(errno));
        g_autoptr(GBytes) plain = saved_bytes_read(fd, error);
        if (!plain)
            g_prefix_error(error, "%s: ", *paths);
        if (!plain || !saved_profiles_add(saved, *paths, plain, is_base, error))
            return false;
    }
    return true;
}

static GBytes *make_report(const ReportedEvent *event, const GArray *parameters, void *context, GError **error)
{
    const ReportJob *job = context;
    const Options *options = job->options;
    g_auto(ProfileRequest) request = { 0 };
    if (!profile_request_parse(&request, event->type, parameters, clock_now(), error))
        return NULL;
    if (saved_profiles_have_base(job->saved) && !request.format->compares) {
        fail(error, "%s cannot hold a comparison; ask for html, flat or pprof", request.format->name);
        return NULL;
    }
    SavedView view = { request.query.column,
                       options_get(options, "total") || options_get(options, "nofree") ||
                           parameters_get(options->report, "value"),
                       request.format->is_binary, parameters_get(parameters, "scale") != NULL, request.query.scaling };
    g_autoptr(Profile) profile = saved_profiles_build(job->saved, event->type, request.query.options, view, error);
    if (!profile)
        return NULL;
    if (profile->shown_column != view.column && !request.format->is_prose)
        command_warn("this shows %s, since not all files have %s", profile_shown(profile)->value.type,
                     event->type->columns[view.column].value.type);
    return profile_request_encode(&request, profile, error);
}

static bool parse_hints(const Options *options, GArray *reported, SavedHints *hints, GError **error)
{
    g_auto(GStrv) names = options_get_list(options, "event");
    for (char **name = names; *name; name++) {
        const ProfileType *type = collect_options_type_of(g_strstrip(*name), error);
        if (!type)
            return false;
        hints->type = hints->type ? hints->type : type;
        g_array_append_vals(reported, &(ReportedEvent){ g_intern_string(*name), type }, 1);
    }
    const char *interval = options_get(options, "interval");
    if (interval && ((!units_parse_count(interval, &hints->interval, NULL) &&
                      !units_parse_duration(interval, &hints->interval, NULL)) ||
                     hints->interval <= 0))
        return fail(error, "-i %s is no interval; write a time such as 10ms, or a count for a perf event", interval);
    return true;
}

static int report_files(Options *options)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) reported = g_array_new(FALSE, FALSE, sizeof(ReportedEvent));
    SavedHints hints = { 0 };
    options_warn(options);
    if (!parse_hints(options, reported, &hints, &error))
        return command_fail(EXIT_USAGE, error->message);
    g_ptr_array_add(options->operands, NULL);
    g_autoptr(SavedProfiles) saved = saved_profiles_create(hints);
    g_auto(GStrv) base_paths = parameters_get_all(options->own, "base");
    if (!read_files(saved, (char **)options->operands->pdata, false, &error) ||
        !read_files(saved, base_paths, true, &error))
        return command_fail(EXIT_FAILURE, error->message);
    if (reported->len == 0) {
        const ProfileType *type = saved_profiles_type(saved);
        g_array_append_vals(reported, &(ReportedEvent){ type->name, type }, 1);
        g_autofree char *others = saved_profiles_other_events(saved, type);
        if (*others)
            command_warn("this is the profile of %s; -e chooses another: %s", type->alias ? type->alias : type->name,
                         others);
    }
    if (!reports_check_options(options, reported, &error))
        return command_fail(EXIT_USAGE, error->message);
    if (!saved_profiles_lack_interval(saved))
        options_warn_of_idle(options, OPTION_NAMES("interval"), "each file says its own");
    bool done = reports_check_output(options, 0, &error);
    for (guint i = 0; done && i < reported->len; i++) {
        const ProfileType *type = g_array_index(reported, ReportedEvent, i).type;
        done = saved_profiles_settle(saved, type, reports_shown_column(options, type), &error);
    }
    return command_end(done && reports_write(options, reported, 0, make_report, &(ReportJob){ options, saved }, &error),
                       &error);
}

int command_report(char **arguments)
{
    g_autoptr(Options) of_history = options_parse(arguments, FOR_COLLECT, NULL);
    if (of_history && of_history->operands->len == 1 &&
        g_file_test(of_history->operands->pdata[0], G_FILE_TEST_IS_DIR)) {
        const char *directory = of_history->operands->pdata[0];
        if (target_name_is_history(directory))
            return command_collect(arguments);
        command_warn("%s is a directory, but no history.dir: it has no history.db", directory);
        return EXIT_FAILURE;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(Options) options = options_parse(arguments, FOR_REPORT, &error);
    if (!options || options->operands->len == 0)
        return command_fail(EXIT_USAGE,
                            options ? "usage: sidelight report FILE... [--base FILE] [OPTIONS]" : error->message);
    return report_files(options);
}
