#include "attach/attach_socket.h"

#include "attach/refusal.h"
#include "attach/room.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "hotspot/perf_data.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define ANSWER_TIMEOUT (30 * SECOND)
#define LISTENER_TIMEOUT (10 * SECOND)
#define CANCELLED_TIMEOUT SECOND
/* For JVMs that neither name their threads nor publish counters. */
#define SURELY_STARTED (10 * SECOND)
/* The kernel keeps 15 bytes of a name. Up to JDK 25 the end is cut off, and from then on the middle. */
#define SIGNAL_THREAD "Signal *atch*"
enum { PERF_DATA_LIMIT = 2 << 20, REPLY_LIMIT = 1024, POLL_MS = 5, SETTLING_MS = 30, ABANDONED_SECONDS = 30 };

bool attach_pause(const AttachRequest *request, int milliseconds)
{
    return poll(&(struct pollfd){ request->cancel_fd, POLLIN, 0 }, 1, milliseconds) <= 0 &&
           process_is_alive(request->process);
}

/* Sets *foreign if the socket is there, but is served by another process. */
static int connect_listener(const AttachRequest *request, bool *foreign)
{
    g_autofree char *name = g_strdup_printf(".java_pid%d", request->status.own_pid);
    auto_fd file = openat(request->tmp, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0 || !S_ISSOCK(status.st_mode))
        return -1;
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d", file);
    auto_fd fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct ucred peer;
    if (connect(fd, (const struct sockaddr *)&address, sizeof address) != 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) != 0)
        return -1;
    *foreign = peer.pid != request->process->pid;
    return *foreign ? -1 : descriptor_steal(&fd);
}

static GString *read_perf_data(const AttachRequest *request)
{
    g_autofree char *mapped = process_find_mapping(request->process, "/hsperfdata_");
    g_autofree char *path = mapped ? g_strconcat("/tmp", strstr(mapped, "/hsperfdata_"), NULL) : NULL;
    auto_fd fd = path ? descriptor_open_regular_in_root(request->root, path) : -1;
    return fd < 0 ? NULL : descriptor_read_all(fd, PERF_DATA_LIMIT);
}

static uint64_t counter_start(const GString *perf_data, const char *name)
{
    size_t bytes = 0;
    uint64_t start = 0;
    const uint8_t *value =
        perf_data ? perf_data_find((const uint8_t *)perf_data->str, perf_data->len, name, &bytes) : NULL;
    if (value)
        memcpy(&start, value, MIN(bytes, sizeof start));
    return start;
}

static bool has_opened_its_classes(const Process *process)
{
    g_autofree char *modules = process_find_mapping(process, "/lib/modules");
    g_autofree char *jar = modules ? NULL : process_find_mapping(process, "/rt.jar");
    return modules || jar;
}

static bool check_takes_signal(const AttachRequest *request, bool may_dispatch, GError **error)
{
    const ProcessStatus *status = &request->status;
    if (launch_flag(request->launch, "ReduceSignalUsage", false))
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NO_SIGNAL_HANDLER,
                              "it has no attach socket, and with -Xrs no signal opens one; keep /tmp/.java_pid%d "
                              "from being deleted, or " AGENTPATH_CURE,
                              status->own_pid);
    if (!status->tells_handlers)
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_INCOMPLETE_PROC,
                              "its /proc status has no SigCgt field, as under gVisor, so nothing shows that SIGQUIT "
                              "would not kill it; add -XX:+StartAttachListener, or " AGENTPATH_CURE);
    if (!status->catches_quit || !may_dispatch)
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NO_SIGNAL_HANDLER,
                              "it has no attach socket, and %s; add -XX:+StartAttachListener, or " AGENTPATH_CURE,
                              status->catches_quit ? "no Signal Dispatcher thread that would open one"
                                                   : "does not handle SIGQUIT, which would open one");
    return true;
}

/* SIGQUIT kills a process that has no handler, and makes a JVM that expects no attach dump its threads. */
static bool check_ready_for_signal(AttachRequest *request, GError **error)
{
    g_autoptr(GString) perf_data = read_perf_data(request);
    bool refuses = (counter_start(perf_data, "sun.rt.jvmCapabilities") & 0xff) == '0';
    if (refuses || launch_flag(request->launch, "DisableAttachMechanism", false))
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_ATTACH_DISABLED,
                              "it runs with -XX:+DisableAttachMechanism; remove that, or " AGENTPATH_CURE);
    bool old = process_age(request->process) > SURELY_STARTED;
    bool dispatches = process_has_thread(request->process, SIGNAL_THREAD);
    bool nameless = !dispatches && !process_has_thread(request->process, "VM Thread");
    if (nameless && !perf_data && !has_opened_its_classes(request->process))
        return fail_with_code(error, REFUSAL_ERROR, old ? REFUSAL_NOT_A_JVM : REFUSAL_NOT_READY,
                              "it has loaded libjvm.so, but has not started a JVM");
    bool started = perf_data ? counter_start(perf_data, "sun.rt.vmInitDoneTime") != 0 : dispatches || (nameless && old);
    if (!process_read_status(request->process, &request->status))
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NOT_READY, "its status cannot be read");
    if (request->status.stopped)
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NOT_READY, "it is stopped");
    g_autoptr(GError) unsafe = NULL;
    if (check_takes_signal(request, dispatches || nameless, &unsafe) && started)
        return true;
    if (old && unsafe && (started || !perf_data)) /* one that is starting slowly may get its handler yet */
        return fail_with_code(error, REFUSAL_ERROR, unsafe->code, "%s", unsafe->message);
    return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NOT_READY, "it is still starting");
}

static bool refuse_as_silent(const AttachRequest *request, GError **error)
{
    return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NO_ANSWER,
                          "it has not opened its attach socket; some JVMs open it only once, so keep /tmp/.java_pid%d "
                          "from being deleted, or " AGENTPATH_CURE,
                          request->status.own_pid);
}

static int await_listener(AttachRequest *request, GError **error)
{
    int pause = 0; /* most JVMs are there in a millisecond */
    for (int64_t deadline = clock_now() + LISTENER_TIMEOUT;
         clock_now() < deadline && process_is_alive(request->process);) {
        int fd = connect_listener(request, &(bool){ false });
        if (fd >= 0 || !room_for_descriptors(request->process, error))
            return fd;
        pause = MIN(pause + 1, POLL_MS);
        if (!attach_pause(request, pause)) {
            deadline = MIN(deadline, clock_now() + CANCELLED_TIMEOUT);
            g_usleep(POLL_MS * 1000UL);
        }
    }
    request->signal_ignored = true;
    refuse_as_silent(request, error);
    return -1;
}

static char *trigger_name(const AttachRequest *request)
{
    return g_strdup_printf(".attach_pid%d", request->status.own_pid);
}

void attach_socket_remove_trigger(AttachRequest *request)
{
    g_autofree char *trigger = trigger_name(request);
    if (request->trigger_directory >= 0)
        unlinkat(request->trigger_directory, trigger, 0);
    descriptor_close(&request->trigger_directory);
}

/* The file is also a lock, since a second signal would get a thread dump. */
static bool create_trigger(AttachRequest *request, GError **error)
{
    attach_socket_remove_trigger(request);
    g_autofree char *trigger = trigger_name(request);
    struct stat status;
    if (fstatat(request->tmp, trigger, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        ABS(time(NULL) - status.st_mtime) > ABANDONED_SECONDS)
        unlinkat(request->tmp, trigger, 0);
    auto_fd directory = fcntl(request->tmp, F_DUPFD_CLOEXEC, 0);
    auto_fd file = directory < 0 ? -1 : openat(directory, trigger, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0 && errno == EEXIST)
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NOT_READY, "another tool is attaching to it");
    if (file < 0)
        return fail_with_code(
            error, REFUSAL_ERROR, REFUSAL_READ_ONLY_TMP,
            "cannot write to its /tmp (%s); mount a writable /tmp, such as an emptyDir, or " AGENTPATH_CURE,
            g_strerror(request->tmp < 0 ? ENOENT : errno));
    request->trigger_directory = descriptor_steal(&directory);
    return (fstat(file, &status) == 0 && status.st_uid == request->status.uid) ||
           fail_with_code(error, REFUSAL_ERROR, REFUSAL_READ_ONLY_TMP,
                          "files in its /tmp get another owner, so it would not trust them; mount an emptyDir there, "
                          "or " AGENTPATH_CURE);
}

/* In a sticky directory, only its owner can replace a file. */
static bool check_socket_name(const AttachRequest *request, GError **error)
{
    g_autofree char *name = g_strdup_printf(".java_pid%d", request->status.own_pid);
    uid_t uid = request->status.uid;
    struct stat directory, stale;
    if (uid == 0 || fstat(request->tmp, &directory) != 0 || !(directory.st_mode & S_ISVTX) || directory.st_uid == uid ||
        fstatat(request->tmp, name, &stale, AT_SYMLINK_NOFOLLOW) != 0 || stale.st_uid == uid)
        return true;
    return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NO_ANSWER,
                          "another user has left /tmp/%s, which it cannot replace; remove that file", name);
}

static int start_listener(AttachRequest *request, GError **error)
{
    bool may_signal = check_socket_name(request, error) && create_trigger(request, error) &&
                      room_for_threads(request->process, request->root, THREADS_TO_ATTACH, error);
    int fd = may_signal ? connect_listener(request, &(bool){ false }) : -1;
    if (may_signal && fd < 0) {
        request->signals++;
        process_signal(request->process, SIGQUIT);
        /* A JVM that is frozen or in a long pause takes the signal later. Without the file it would dump its threads.
         */
        if ((fd = await_listener(request, error)) < 0)
            return -1;
    }
    attach_socket_remove_trigger(request);
    return fd;
}

int attach_socket_open(AttachRequest *request, GError **error)
{
    bool foreign = false;
    int fd = connect_listener(request, &foreign);
    if (fd >= 0) {
        attach_socket_remove_trigger(request);
        request->signal_ignored = false;
        return fd;
    }
    if (foreign) {
        fail_with_code(
            error, REFUSAL_ERROR, REFUSAL_NO_ANSWER,
            "another process serves its attach socket; give each container a /tmp of its own, or " AGENTPATH_CURE);
        return -1;
    }
    if (request->signal_ignored) {
        refuse_as_silent(request, error);
        return -1;
    }
    /* The JVM starts the thread that takes the signal a moment before it is done with the socket's name. */
    if (!check_ready_for_signal(request, error))
        return -1;
    if (!attach_pause(request, SETTLING_MS)) {
        fail_with_code(error, REFUSAL_ERROR, REFUSAL_NOT_READY, "the attach was cancelled");
        return -1;
    }
    return check_ready_for_signal(request, error) ? start_listener(request, error) : -1;
}

static bool read_reply(const AttachRequest *request, int fd, char reply[REPLY_LIMIT])
{
    int64_t deadline = clock_now() + ANSWER_TIMEOUT;
    for (size_t length = 0; length < REPLY_LIMIT - 1;) {
        struct pollfd waited[] = { { fd, POLLIN, 0 }, { request->cancel_fd, POLLIN, 0 } };
        if (poll(waited, 2, clock_milliseconds_until(deadline)) == 0 || (waited[1].revents && !waited[0].revents))
            return false;
        ssize_t bytes = read(fd, reply + length, REPLY_LIMIT - 1 - length);
        if (bytes == 0 || (bytes < 0 && errno != EAGAIN && errno != EINTR))
            return length > 0;
        length += (size_t)MAX(bytes, 0);
    }
    return true;
}

bool attach_parse_load_reply(const char *reply, int *result, GError **error)
{
    if (strstr(reply, "EnableDynamicAgentLoading"))
        return fail_with_code(
            error, REFUSAL_ERROR, REFUSAL_DYNAMIC_LOADING_OFF,
            "it does not let agents be loaded; add -XX:+EnableDynamicAgentLoading, or " AGENTPATH_CURE);
    if (strstr(reply, "ive phase"))
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NOT_READY, "it is still starting");
    const char *body = reply + strcspn(reply, "\n");
    body += *body != '\0';
    const char *code = body + (g_str_has_prefix(body, "return code: ") ? strlen("return code: ") : 0);
    if (g_str_has_prefix(reply, "0\n") && g_ascii_isdigit(*code)) {
        *result = (int)MIN(g_ascii_strtoull(code, NULL, 10), INT32_MAX);
        return true;
    }
    g_autofree char *said = g_strstrip(g_strdelimit(g_utf8_make_valid(body, -1), "\n", ' '));
    return fail_with_code(error, REFUSAL_ERROR, REFUSAL_LOAD_FAILED,
                          "it could not load the agent (%s); " AGENTPATH_CURE, *said ? said : "it gave no reason");
}

bool attach_socket_load(AttachRequest *request, const char *path, int *result, GError **error)
{
    auto_fd fd = attach_socket_open(request, error);
    if (fd < 0)
        return false;
    /* The version, the command and its three arguments, each ended by a zero byte. */
    g_autoptr(GString) command = g_string_new(NULL);
    g_string_printf(command, "1%cload%c%s%ctrue%c%c", 0, 0, path, 0, 0, 0);
    char reply[REPLY_LIMIT] = "";
    request->loads++;
    if (send(fd, command->str, command->len, MSG_NOSIGNAL) != (ssize_t)command->len || !read_reply(request, fd, reply))
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NO_ANSWER,
                              "it did not answer the request to load the agent; it is asked again later");
    return attach_parse_load_reply(reply, result, error);
}
