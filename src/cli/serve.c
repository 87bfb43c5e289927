#include "base/clock.h"
#include "base/descriptor.h"
#include "base/log.h"
#include "cli/commands.h"
#include "collector/identity.h"
#include "collector/measures.h"
#include "http/listen.h"
#include "http/server.h"

#include <malloc.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* So that the process is gone when shutdown-timeout is over. */
#define EXIT_MARGIN (250 * MILLISECOND)
/* Even with no timeout, the last window gets into the spool. */
#define LEAST_FINISHING_TIME (100 * MILLISECOND)
#define TRIM_PERIOD (10 * SECOND)
enum { MALLOC_ARENAS = 2, LARGE_ALLOCATION = 128 << 10 };

static int prepare_process(void)
{
    mallopt(M_ARENA_MAX, MALLOC_ARENAS);
    mallopt(M_MMAP_THRESHOLD, LARGE_ALLOCATION);
    /* A core file would hold stack bytes of the application. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    sigprocmask(SIG_BLOCK, &stop_signals, NULL);
    return signalfd(-1, &stop_signals, SFD_CLOEXEC);
}

static void push_metrics(Fleet *fleet)
{
    Pusher *pusher = fleet_services(fleet)->pusher;
    if (pusher_wants_metrics(pusher))
        pusher_add_metrics(pusher, measures_collect(fleet, NULL));
}

static void run_until_signalled(Fleet *fleet, Server *server, int signal_fd)
{
    int64_t interval = fleet_services(fleet)->settings->metrics_interval;
    int64_t metrics_at = clock_now() + interval, trim_at = 0, wake_at;
    do {
        wake_at = fleet_tend(fleet);
        server_tend(server);
        int64_t now = clock_now();
        if (now >= metrics_at) {
            push_metrics(fleet);
            metrics_at += (1 + (now - metrics_at) / interval) * interval;
        }
        if (now >= trim_at) {
            malloc_trim(0);
            trim_at = now + TRIM_PERIOD;
        }
    } while (poll(&(struct pollfd){ signal_fd, POLLIN, 0 }, 1, clock_milliseconds_until(MIN(wake_at, metrics_at))) <=
             0);
}

static void shut_down(const Services *services, Fleet *fleet, Server *server)
{
    int64_t deadline = clock_now() + services->settings->shutdown_timeout - EXIT_MARGIN;
    fleet_stop(fleet);
    if (server) {
        push_metrics(fleet);
        server_stop(server);
    }
    if (!pusher_finish(services->pusher, MAX(deadline, clock_now() + LEAST_FINISHING_TIME)))
        _exit(EXIT_SUCCESS);
    fleet_destroy(fleet);
}

static bool serve(const Settings *settings, GError **error)
{
    auto_fd signal_fd = prepare_process();
    Listener listener;
    if (!listener_open(&listener, settings, error))
        return false;
    g_autofree char *url = listener.url;
    g_autofree char *owner_name = g_strdup_printf("the sidecar at %s (pid %d)", url, getpid());
    Services services = { .settings = settings, .plan = event_plan_create(settings), .owner_name = owner_name };
    g_autoptr(GArray) types = services.profile_types = event_plan_profile_types(&services.plan);
    g_autoptr(GArray) own_attributes = identity_of_sidecar(settings);
    if (!(services.pusher = pusher_create(settings, types, own_attributes, error)))
        return false;
    services.history = history_create(settings->history_duration, (size_t)settings->history_memory);
    services.brake = brake_create();
    Fleet *fleet = fleet_create(&services);
    Server *server = server_start(fleet, listener.socket, error);
    bool served = server != NULL;
    if (served) {
        log_write(LOG_INFO, "sidelight " SIDELIGHT_VERSION " is listening on %s", url);
        run_until_signalled(fleet, server, signal_fd);
        log_write(LOG_INFO, "stopping");
    }
    shut_down(&services, fleet, server);
    history_destroy(services.history);
    brake_destroy(services.brake);
    return served;
}

int command_serve(char **arguments)
{
    g_autoptr(GPtrArray) flags = g_ptr_array_new();
    bool only_check = false;
    for (; *arguments; arguments++) {
        if (strcmp(*arguments, "--check") == 0)
            only_check = true;
        else
            g_ptr_array_add(flags, *arguments);
    }
    g_ptr_array_add(flags, NULL);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    g_autoptr(Settings) settings = settings_load((char **)flags->pdata, environ, warnings, &error);
    if (!settings || !server_check(settings, &error) || !pusher_check(settings, &error))
        return command_fail(EXIT_USAGE, error->message);
    log_configure((LogLevel)settings->log_level, (LogFormat)settings->log_format);
    for (guint i = 0; i < warnings->len; i++)
        log_write(LOG_WARN, "%s", (const char *)warnings->pdata[i]);
    if (only_check) {
        puts("The settings are valid.");
        return EXIT_SUCCESS;
    }
    if (serve(settings, &error))
        return EXIT_SUCCESS;
    log_write(LOG_ERROR, "%s", error->message);
    return EXIT_FAILURE;
}
