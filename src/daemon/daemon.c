#include "daemon/daemon.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/footprint.h"
#include "base/log.h"
#include "daemon/collections.h"
#include "daemon/exit_timer.h"
#include "daemon/listen.h"
#include "http/server.h"
#include "metrics/self_metrics.h"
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

static void push_metrics(Registry *registry)
{
    Pusher *pusher = registry_services(registry)->pusher;
    if (pusher_wants_metrics(pusher))
        pusher_add_metrics(pusher, self_metrics_collect(registry, NULL));
}

static void run_until_done(const Sidecar *sidecar, Registry *registry, Server *server, int signal_fd)
{
    int64_t interval = registry_services(registry)->settings->metrics_interval;
    int64_t metrics_at = clock_now() + interval, trim_at = 0, wake_at;
    do {
        wake_at = registry_tend(registry);
        server_tend(server);
        collections_tend(registry_services(registry)->collections);
        if ((sidecar->settings->exit_with_jvm && registry_has_ended(registry)) ||
            (sidecar->is_done && sidecar->is_done(registry, sidecar->context)))
            return;
        int64_t now = clock_now();
        if (now >= metrics_at) {
            push_metrics(registry);
            metrics_at += (1 + (now - metrics_at) / interval) * interval;
        }
        if (now >= trim_at) {
            footprint_trim();
            trim_at = now + TRIM_PERIOD;
        }
    } while (poll(&(struct pollfd){ signal_fd, POLLIN, 0 }, 1, clock_milliseconds_until(MIN(wake_at, metrics_at))) <=
             0);
}

static void shut_down(const SessionContext *services, Registry *registry, Server *server)
{
    int64_t deadline = clock_now() + services->settings->shutdown_timeout - EXIT_MARGIN;
    exit_timer_start();
    registry_stop(registry);
    if (server) {
        push_metrics(registry);
        server_stop(server);
    }
    if (!pusher_finish(services->pusher, MAX(deadline, clock_now() + LEAST_FINISHING_TIME)))
        _exit(0);
    registry_destroy(registry);
}

bool sidecar_run(const Sidecar *sidecar, GError **error)
{
    const Settings *settings = sidecar->settings;
    auto_fd signal_fd = prepare_process();
    exit_timer_arm(signal_fd, settings->shutdown_timeout);
    Listener listener = sidecar->listener;
    if (!listener.url && !listener_open(&listener, settings, error))
        return false;
    g_autofree char *url = listener.url;
    g_autofree char *owner_name = g_strdup_printf("the sidecar at %s (pid %d)", url, getpid());
    SessionContext services = { .settings = settings,
                                .plan = event_plan_create(settings),
                                .owner_name = owner_name,
                                .settings_are_wrong = sidecar->settings_are_wrong };
    g_autoptr(GArray) own_attributes = identity_of_sidecar(settings);
    if (!(services.pusher = pusher_create(settings, own_attributes, error)))
        return false;
    services.history = history_create(settings->history_duration, (size_t)settings->history_memory);
    services.brake = crash_brake_create();
    services.collections = collections_create();
    _Atomic int sessions = 0;
    services.sessions = &sessions;
    Registry *registry = registry_create(&services);
    Server *server = server_start(registry, listener.socket, error);
    bool served = server != NULL;
    if (served) {
        log_write(LOG_INFO, "sidelight " SIDELIGHT_VERSION " is listening on %s", url);
        footprint_drop_library_pages();
        run_until_done(sidecar, registry, server, signal_fd);
        log_write(LOG_INFO, "stopping");
    }
    shut_down(&services, registry, server);
    collections_destroy(services.collections);
    history_destroy(services.history);
    crash_brake_destroy(services.brake);
    return served;
}
