#include "daemon/daemon.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/footprint.h"
#include "base/log.h"
#include "config/loading.h"
#include "daemon/exit_timer.h"
#include "metrics/self_metrics.h"
#include "probes/patterns.h"
#include "session/identity.h"

#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* So that the process is gone when shutdown-timeout is over. */
#define EXIT_MARGIN (250 * MILLISECOND)
/* Even with no timeout, the last window gets into the spool. */
#define LEAST_FINISHING_TIME (100 * MILLISECOND)
#define TRIM_PERIOD (10 * SECOND)

static const ServerType *server_type;

void daemon_use_server(const ServerType *type)
{
    server_type = type;
}

bool daemon_check_settings(const Settings *settings, GError **error)
{
    if (!server_type->check(settings, error) || !pusher_check(settings, error))
        return false;
    if (!settings->probe_methods || patterns_check(settings->probe_methods, error))
        return true;
    g_prefix_error(error, "probes.methods: ");
    return false;
}

static int prepare_process(void)
{
    footprint_tune_malloc();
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

Metrics *daemon_metrics(const Daemon *daemon, Target *only)
{
    Metrics *metrics = metrics_create();
    g_autoptr(GPtrArray) targets = only ? target_list_create() : registry_targets(daemon->registry);
    if (only)
        g_ptr_array_add(targets, target_hold(only));
    else
        self_metrics_add_sidecar(metrics, &daemon->context, !daemon->settings_are_wrong);
    self_metrics_add_targets(metrics, &daemon->context, targets);
    return metrics;
}

static void push_metrics(const Daemon *daemon)
{
    if (pusher_wants_metrics(daemon->context.pusher))
        pusher_add_metrics(daemon->context.pusher, daemon_metrics(daemon, NULL));
}

static void run_until_done(const DaemonOptions *options, const Daemon *daemon, Server *server, int signal_fd)
{
    int64_t interval = options->settings->metrics_interval;
    int64_t metrics_at = clock_now() + interval, trim_at = 0, wake_at;
    unsigned trims = 0;
    do {
        wake_at = registry_tend(daemon->registry, !daemon->settings_are_wrong,
                                options->settings->exit_with_jvm || options->is_done);
        server_type->tend(server);
        collections_tend(daemon->collections);
        if ((options->settings->exit_with_jvm && registry_has_ended(daemon->registry)) ||
            (options->is_done && options->is_done(daemon, options->context)))
            return;
        int64_t now = clock_now();
        if (now >= metrics_at) {
            push_metrics(daemon);
            metrics_at += (1 + (now - metrics_at) / interval) * interval;
        }
        if (now >= trim_at) {
            footprint_trim();
            trim_at = now + TRIM_PERIOD;
            /* At doubling gaps, since the pages that are in use must be mapped again each time. */
            if (__builtin_popcount(++trims) == 1)
                footprint_drop_library_pages();
        }
    } while (poll(&(struct pollfd){ signal_fd, POLLIN, 0 }, 1, clock_milliseconds_until(MIN(wake_at, metrics_at))) <=
             0);
}

static void shut_down(const Daemon *daemon, Server *server)
{
    int64_t deadline = clock_now() + daemon->context.settings->shutdown_timeout - EXIT_MARGIN;
    exit_timer_start();
    registry_stop(daemon->registry);
    if (server) {
        push_metrics(daemon);
        server_type->stop(server);
    }
    bool is_pushed = pusher_finish(daemon->context.pusher, MAX(deadline, clock_now() + LEAST_FINISHING_TIME));
    if (!disk_history_close(daemon->context.disk, MAX(deadline, clock_now() + LEAST_FINISHING_TIME)) || !is_pushed)
        _exit(0);
    registry_destroy(daemon->registry);
    collections_destroy(daemon->collections);
    history_destroy(daemon->context.history);
    crash_brake_destroy(daemon->context.brake);
}

bool daemon_run(const DaemonOptions *options, GError **error)
{
    const Settings *settings = options->settings;
    auto_fd signal_fd = prepare_process();
    exit_timer_arm(signal_fd, settings->shutdown_timeout);
    Listener listener = options->listener;
    if (!listener.url && !listener_open(&listener, settings, error))
        return false;
    g_autofree char *url = listener.url;
    g_autoptr(GArray) own_attributes = identity_of_sidecar(settings);
    DiskHistory *disk =
        settings->history_dir ? disk_history_open(settings->history_dir, settings->history_disk, error) : NULL;
    Pusher *pusher = disk || !settings->history_dir ? pusher_create(settings, own_attributes, error) : NULL;
    if (!pusher) {
        disk_history_close(disk, clock_now() + LEAST_FINISHING_TIME);
        return false;
    }
    _Atomic int sessions = 0;
    Daemon daemon = { { settings, event_plan_create(settings),
                        history_create(settings->history_duration, (size_t)settings->history_memory), pusher,
                        crash_brake_create(), &sessions, url, disk },
                      .collections = collections_create(),
                      .settings_are_wrong = options->settings_are_wrong };
    daemon.registry = registry_create(&daemon.context);
    Server *server = server_type->start(&daemon, listener.socket, error);
    bool served = server != NULL;
    if (served) {
        log_write(LOG_INFO, "sidelight " SIDELIGHT_VERSION " is listening on %s", url);
        run_until_done(options, &daemon, server, signal_fd);
        log_write(LOG_INFO, "stopping");
    }
    shut_down(&daemon, server);
    return served;
}

Daemon *daemon_open_stored(const char *directory, GError **error)
{
    DiskHistory *disk = disk_history_open(directory, 0, error);
    if (!disk)
        return NULL;
    /* Whatever it was recorded with may be asked for. */
    Settings *settings = settings_load((char *[]){ (char[]){ "--spans-enabled" }, (char[]){ "--spans-slow=1ms" },
                                                   (char[]){ "--history-memory=256MiB" }, NULL },
                                       (char *[]){ NULL }, NULL, NULL);
    Daemon *daemon = g_new0(Daemon, 1);
    daemon->context =
        (SessionContext){ settings, event_plan_create(settings),
                          history_create(settings->history_duration, (size_t)settings->history_memory), .disk = disk };
    daemon->context.plan.listed = ~(EventSet)0;
    daemon->collections = collections_create();
    daemon->registry = registry_create(&daemon->context);
    return daemon;
}

GBytes *daemon_ask_stored(const Daemon *daemon, const char *path, const GArray *parameters, GError **error)
{
    return server_type->answer(daemon, path, parameters, error);
}

void daemon_close_stored(Daemon *daemon)
{
    registry_destroy(daemon->registry);
    collections_destroy(daemon->collections);
    history_destroy(daemon->context.history);
    disk_history_close(daemon->context.disk, 0);
    settings_destroy((Settings *)(uintptr_t)daemon->context.settings);
    g_free(daemon);
}
