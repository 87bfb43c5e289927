#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "cli/commands.h"
#include "cli/reports.h"
#include "cli/target_name.h"
#include "exporters/readers/pprof_file.h"
#include "exporters/readers/pprof_reader.h"
#include "query/parameters.h"
#include "query/profile_request.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    SavedProfiles *profiles, *base;
} Saved;

static bool read_files(SavedProfiles *saved, char **paths, GError **error)
{
    for (; paths && *paths; paths++) {
        auto_fd fd = strcmp(*paths, "-") == 0 ? dup(STDIN_FILENO) : open(*paths, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return fail(error, "cannot read %s: %s", *paths, g_strerror(errno));
        g_autoptr(GBytes) plain = pprof_file_read(fd, error);
        if (!plain || !saved_profiles_add(saved, plain, error)) {
            g_prefix_error(error, "%s: ", *paths);
            return false;
        }
    }
    return true;
}

static GBytes *make_report(const ReportedEvent *event, const GArray *parameters, void *context, GError **error)
{
    const Saved *saved = context;
    g_auto(ProfileRequest) request = { 0 };
    if (!profile_request_parse(&request, event->type, parameters, clock_now(), error))
        return NULL;
    g_autoptr(Profile) profile = profile_build(event->type, saved->profiles->windows, request.query.options);
    profile->shown_column = request.query.column;
    profile->cumulative = profile->covered.duration == 0;
    for (guint i = 0; i < saved->profiles->comments->len; i++)
        profile_comment(profile, "%s", (const char *)saved->profiles->comments->pdata[i]);
    if (saved->base->windows->len > 0 && !request.format->compares)
        fail(error, "%s cannot hold a comparison; ask for html, flat or pprof", request.format->name);
    else if (saved->base->windows->len > 0 && !profile_add_base(profile, saved->base->windows, request.query.scaling))
        fail(error, "totals since the attach have no duration to scale by; compare them with --scale total");
    return *error ? NULL : profile_request_encode(&request, profile, error);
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
    g_ptr_array_add(options->operands, NULL);
    g_autoptr(SavedProfiles) profiles = saved_profiles_create();
    g_autoptr(SavedProfiles) base = saved_profiles_create();
    g_auto(GStrv) base_paths = parameters_get_all(options->own, "base");
    bool read = read_files(profiles, (char **)options->operands->pdata, &error);
    base->type = profiles->type;
    if (!read || !read_files(base, base_paths, &error))
        return command_fail(EXIT_FAILURE, error->message);
    g_autoptr(GArray) reported = g_array_new(FALSE, FALSE, sizeof(ReportedEvent));
    g_array_append_vals(reported, &(ReportedEvent){ profiles->type->name, profiles->type }, 1);
    if (!reports_check_options(options, reported, &error))
        return command_fail(EXIT_USAGE, error->message);
    return command_end(reports_check_output(options, 0, &error) &&
                           reports_write(options, reported, 0, make_report, &(Saved){ profiles, base }, &error),
                       &error);
}
