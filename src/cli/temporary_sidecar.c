#include "cli/temporary_sidecar.h"

#include "base/abstract_socket.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "config/loading.h"
#include "daemon/collections.h"
#include "daemon/daemon.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOOPBACK "http://127.0.0.1:"

enum { LEASE_TIMEOUT_MS = 2000, LEASE_LIMIT = 64 };

typedef struct {
    int socket;
    GArray *leases;
    Process jvm;
} TemporarySidecar;

/* The whole name has the pid, the start time and the port. It is the same in every release, so that `stop` finds
 * what was started before an upgrade. */
static char *socket_prefix(const Process *process)
{
    if (process->directory < 0)
        return g_strdup_printf("sidelight.stand-in.%d.", process->pid);
    return g_strdup_printf("sidelight.stand-in.%d.%" G_GUINT64_FORMAT ".", process->pid, process->start_ticks);
}

static bool is_trusted(const struct ucred *peer)
{
    return peer->uid == geteuid() || peer->uid == 0;
}

int temporary_sidecar_find(const Process *process, char **url)
{
    g_autofree char *prefix = socket_prefix(process);
    g_auto(GStrv) names = abstract_socket_list(prefix);
    for (char **name = names; *name; name++) {
        struct ucred peer;
        char granted;
        const char *port = strrchr(*name, '.') + 1;
        auto_fd lease = abstract_socket_connect(*name, &peer);
        /* One that is on its way out grants nothing, and hangs up once it has let go of the JVM. */
        if (lease >= 0 && is_trusted(&peer) && !port[strspn(port, G_CSET_DIGITS)] &&
            poll(&(struct pollfd){ lease, POLLIN, 0 }, 1, LEASE_TIMEOUT_MS) > 0 && read(lease, &granted, 1) == 1) {
            *url = g_strconcat(LOOPBACK, port, NULL);
            return descriptor_steal(&lease);
        }
    }
    return -1;
}

static void update_leases(TemporarySidecar *sidecar)
{
    for (int lease; (lease = accept4(sidecar->socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;) {
        struct ucred peer;
        if (sidecar->leases->len < LEASE_LIMIT &&
            getsockopt(lease, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) == 0 && is_trusted(&peer) &&
            write(lease, "", 1) == 1)
            g_array_append_val(sidecar->leases, lease);
        else
            close(lease);
    }
    for (guint i = sidecar->leases->len; i-- > 0;) {
        if (poll(&(struct pollfd){ g_array_index(sidecar->leases, int, i), POLLRDHUP, 0 }, 1, 0) > 0) {
            close(g_array_index(sidecar->leases, int, i));
            g_array_remove_index(sidecar->leases, i);
        }
    }
}

static bool is_done(const Daemon *daemon, void *context)
{
    TemporarySidecar *sidecar = context;
    update_leases(sidecar);
    if (sidecar->leases->len > 0)
        return false;
    bool jvm_runs = process_is_alive(&sidecar->jvm);
    g_autoptr(GArray) collections = collections_list(daemon->collections);
    Target *kept = NULL;
    for (guint i = 0; i < collections->len; i++) {
        const CollectionStatus *collection = &g_array_index(collections, CollectionStatus, i);
        if (collection->untimed && (jvm_runs ? collection->running : collection->awaits_stop))
            return false;
        kept = collection->untimed && jvm_runs ? collection->target : kept;
    }
    g_auto(TargetStatus) status = kept ? target_status(kept) : (TargetStatus){ 0 };
    if (kept && status.desired == DESIRED_PROFILING)
        jvm_command_release(target_send(kept, COMMAND_DETACH, clock_now(), 0));
    return !kept;
}

/* Whoever reads the command's output must not wait for this process, so it keeps none of the command's descriptors. */
static void close_others(int *first, int *second)
{
    enum { FIRST_KEPT = STDERR_FILENO + 1, SECOND_KEPT, FIRST_CLOSED };
    /* Either may have a number that is about to be overwritten. */
    int first_copy = fcntl(*first, F_DUPFD, FIRST_CLOSED), second_copy = fcntl(*second, F_DUPFD, FIRST_CLOSED);
    int nothing = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nothing, fd);
    *first = dup3(first_copy, FIRST_KEPT, O_CLOEXEC);
    *second = dup3(second_copy, SECOND_KEPT, O_CLOEXEC);
    closefrom(FIRST_CLOSED);
}

static void become_temporary_sidecar(const Settings *settings, Listener listener, int socket, int pid)
{
    setsid();
    if (fork() != 0 || chdir("/") != 0)
        _exit(0);
    close_others(&listener.socket, &socket);
    TemporarySidecar sidecar = { socket, g_array_new(FALSE, FALSE, sizeof(int)), { .directory = -1 } };
    process_open(&sidecar.jvm, pid);
    daemon_run(&(DaemonOptions){ .settings = settings, .listener = listener, .is_done = is_done, .context = &sidecar },
               NULL);
    _exit(0);
}

int temporary_sidecar_start(const Process *process, char **flags, bool samples_at_once, char **url, GError **error)
{
    g_autofree char *pid = g_strdup_printf("--pid=%d", process->pid);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add_many(builder, pid, "--listen=127.0.0.1:0", "--budget=off", "--window=1h",
                            "--history-memory=128MiB", NULL);
    /* A seccomp filter may kill the JVM for asking for perf events, so there the command's own flags must ask. */
    ProcessStatus status;
    if (process_read_status(process, &status) && !status.has_seccomp_filter)
        g_strv_builder_add(builder, "--cpu-engine=perf");
    g_strv_builder_addv(builder, (const char **)flags);
    g_auto(GStrv) all = g_strv_builder_end(builder);
    g_autoptr(Settings) settings = settings_load(all, (char *[]){ NULL }, NULL, error);
    Listener listener;
    if (!settings || !listener_open(&listener, settings, error))
        return -1;
    settings->events = samples_at_once ? settings->events : 0;
    *url = listener.url;
    g_autofree char *prefix = socket_prefix(process);
    g_autofree char *name = g_strconcat(prefix, listener.url + strlen(LOOPBACK), NULL);
    auto_fd socket = abstract_socket_bind(name);
    auto_fd lease = listen(socket, LEASE_LIMIT) == 0 ? abstract_socket_connect(name, &(struct ucred){ 0 }) : -1;
    pid_t child = lease < 0 ? -1 : fork();
    if (child == 0)
        become_temporary_sidecar(settings, listener, socket, process->pid);
    if (child < 0)
        fail(error, "cannot start a sidecar for it: %s", g_strerror(errno));
    close(listener.socket);
    return child > 0 && waitpid(child, NULL, 0) != 0 ? descriptor_steal(&lease) : -1;
}
