#include "cli/serve.h"

#include "base/clock.h"
#include "base/log.h"
#include "cli/commands.h"
#include "config/loading.h"
#include "daemon/daemon.h"
#include "daemon/supervisor.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define RECHECK_PERIOD (5 * SECOND)

typedef struct {
    char **flags;
    Wrapper *wrapper; /* or NULL */
    int64_t recheck_at;
    bool mended;
} ServeState;

static Settings *load_and_check(char **flags, bool log_warnings, GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(Settings) settings = settings_load(flags, environ, warnings, error);
    if (!settings || !daemon_check_settings(settings, error))
        return NULL;
    log_configure((LogLevel)settings->log_level, (LogFormat)settings->log_format);
    for (guint i = 0; i < warnings->len && log_warnings; i++)
        log_write(LOG_WARN, "%s", (const char *)warnings->pdata[i]);
    return g_steal_pointer(&settings);
}

/* A mounted file may be put right while we wait. */
static bool is_mended(G_GNUC_UNUSED const Daemon *daemon, void *context)
{
    ServeState *state = context;
    if (clock_now() < state->recheck_at)
        return false;
    state->recheck_at = clock_now() + RECHECK_PERIOD;
    g_autoptr(Settings) settings = load_and_check(state->flags, false, NULL);
    return state->mended = settings != NULL;
}

static int work(void *context)
{
    ServeState *state = context;
    g_autoptr(GError) error = NULL;
    g_autoptr(Settings) settings = load_and_check(state->flags, true, &error);
    DaemonOptions sidecar = { .settings_are_wrong = !settings,
                              .is_done = settings ? NULL : is_mended,
                              .context = state };
    if (!settings) {
        settings = settings_salvage(state->flags, environ);
        log_configure(LOG_INFO, (LogFormat)settings->log_format);
        log_write(LOG_ERROR, "%s; nothing is profiled until that is put right", error->message);
        g_clear_error(&error);
    }
    if (state->wrapper) {
        settings->ancestor = settings->pids || settings->match ? 0 : state->wrapper->pid;
        state->wrapper->shutdown_timeout = settings->shutdown_timeout;
        state->wrapper->settings_are_read = true;
        if (state->wrapper->command_has_ended)
            return EXIT_SUCCESS;
    }
    sidecar.settings = settings;
    if (daemon_run(&sidecar, &error))
        return state->mended ? SUPERVISOR_RESTART : EXIT_SUCCESS;
    log_write(LOG_ERROR, "%s", error->message);
    return EXIT_FAILURE;
}

/* Fails if a setting is wrong, unless keep-alive is set. */
static bool can_start(char **flags, bool *keep_alive, GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(Settings) settings = load_and_check(flags, false, &problem);
    if (!settings)
        settings = settings_salvage(flags, environ);
    *keep_alive = settings->keep_alive;
    if (!problem || *keep_alive)
        return true;
    g_propagate_error(error, g_steal_pointer(&problem));
    return false;
}

int serve_beside(char **flags, Wrapper *wrapper)
{
    return supervisor_run(work, &(ServeState){ .flags = flags, .wrapper = wrapper });
}

static int check(char **flags)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Settings) settings = load_and_check(flags, true, &error);
    if (!settings)
        return command_fail(EXIT_USAGE, error->message);
    puts("The settings are valid.");
    return EXIT_SUCCESS;
}

int command_serve(char **arguments)
{
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    bool only_check = false, keep_alive;
    for (; *arguments; arguments++) {
        if (strcmp(*arguments, "--check") == 0)
            only_check = true;
        else
            g_ptr_array_add(others, *arguments);
    }
    g_ptr_array_add(others, NULL);
    char **flags = (char **)others->pdata;
    if (only_check)
        return check(flags);
    g_autoptr(GError) error = NULL;
    if (!can_start(flags, &keep_alive, &error))
        return command_fail(EXIT_USAGE, error->message);
    ServeState state = { .flags = flags };
    return keep_alive ? supervisor_run(work, &state) : work(&state);
}
