#include "attach/errands.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

/* Counting a large heap can take minutes, but a JVM that uses no CPU at all is stopped or frozen. */
#define ANSWER_TIMEOUT (5 * MINUTE)
#define STANDSTILL_TIMEOUT (5 * SECOND)

/* The agent takes no new errands while it restores the classes of its last owner. */
enum { OPENING_ATTEMPTS = 250, OPENING_PAUSE_MICROSECONDS = 20000 };

struct Errands {
    GMutex turn, mutex; /* the second guards the descriptors' numbers, and is never held for long */
    int control, proc, stream, counters_fd;
    void *counters;
    uint32_t version;
    bool established, timed_out;
};

Errands *errands_create(const Connection *connection)
{
    Errands *errands = g_atomic_rc_box_new0(Errands);
    *errands = (Errands){ .control = connection->socket,
                          .proc = connection->descriptors[WELCOME_PROC],
                          .stream = -1,
                          .counters_fd = -1,
                          .version = connection->version };
    g_mutex_init(&errands->turn);
    g_mutex_init(&errands->mutex);
    return errands;
}

void errands_close(Errands *errands)
{
    LOCK_SCOPE(&errands->mutex);
    errands->control = errands->proc = -1;
    shutdown(errands->stream, SHUT_RDWR);
}

Errands *errands_hold(Errands *errands)
{
    return errands ? g_atomic_rc_box_acquire(errands) : NULL;
}

static void clear_errands(void *data)
{
    Errands *errands = data;
    descriptor_close(&errands->stream);
    descriptor_close(&errands->counters_fd);
    if (errands->counters)
        munmap(errands->counters, COUNTERS_BYTES);
    g_mutex_clear(&errands->turn);
    g_mutex_clear(&errands->mutex);
}

void errands_release(Errands *errands)
{
    if (errands)
        g_atomic_rc_box_release_full(errands, clear_errands);
}

static bool create_counters(Errands *errands)
{
    auto_fd fd = memfd_create("sidelight-counters", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || fallocate(fd, 0, 0, COUNTERS_BYTES) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return false;
    void *counters = mmap(NULL, COUNTERS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (counters == MAP_FAILED)
        return false;
    errands->counters = counters;
    errands->counters_fd = descriptor_steal(&fd);
    return true;
}

static bool open_stream(Errands *errands)
{
    LOCK_SCOPE(&errands->mutex);
    int pair[2];
    if (errands->control < 0 || (!errands->counters && !create_counters(errands)) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return false;
    descriptor_close(&errands->stream);
    errands->stream = pair[0];
    auto_fd theirs = pair[1];
    const int descriptors[ERRAND_DESCRIPTORS] = { [ERRAND_SOCKET] = theirs, [ERRAND_COUNTERS] = errands->counters_fd };
    return connection_send_descriptors(errands->control, &(uint32_t){ MESSAGE_ERRANDS }, sizeof(uint32_t), descriptors,
                                       ERRAND_DESCRIPTORS);
}

static int64_t jvm_cpu_time(Errands *errands)
{
    LOCK_SCOPE(&errands->mutex);
    g_auto(GStrv) fields = process_read_stat(errands->proc);
    return process_cpu_time(fields);
}

/* A late reply would leave us unsure of what the JVM has done. So on a timeout the agent is let go: it restores every
 * class when it next runs, and is then attached anew. */
static bool await_stream(Errands *errands, short event, int64_t deadline)
{
    int64_t cpu_time = -1;
    for (int64_t patience = SECOND; clock_now() < deadline; patience = STANDSTILL_TIMEOUT) {
        if (poll(&(struct pollfd){ errands->stream, event, 0 }, 1, (int)(patience / MILLISECOND)) != 0)
            return true;
        int64_t before = cpu_time;
        if ((cpu_time = jvm_cpu_time(errands)) == before)
            break;
    }
    LOCK_SCOPE(&errands->mutex);
    errands->timed_out = true;
    shutdown(errands->stream, SHUT_RDWR);
    shutdown(descriptor_steal(&errands->control), SHUT_RDWR);
    return false;
}

static bool transfer(Errands *errands, short direction, void *data, size_t bytes, int64_t deadline)
{
    for (char *at = data, *end = at + bytes; at < end;) {
        if (!await_stream(errands, direction, deadline))
            return false;
        ssize_t moved = direction == POLLOUT
                            ? send(errands->stream, at, (size_t)(end - at), MSG_DONTWAIT | MSG_NOSIGNAL)
                            : recv(errands->stream, at, (size_t)(end - at), MSG_DONTWAIT);
        if (moved == 0 || (moved < 0 && errno != EINTR && errno != EAGAIN))
            return false;
        at += MAX(moved, 0);
    }
    return true;
}

static GBytes *exchange(Errands *errands, ErrandHead *head, const void *data)
{
    int64_t deadline = clock_now() + ANSWER_TIMEOUT;
    if (!transfer(errands, POLLOUT, head, sizeof *head, deadline) ||
        (data && !transfer(errands, POLLOUT, (void *)(uintptr_t)data, head->bytes, deadline)) ||
        !transfer(errands, POLLIN, head, sizeof *head, deadline) || head->bytes > ERRAND_BYTE_LIMIT)
        return NULL;
    g_autofree void *reply = g_malloc(head->bytes + 1);
    return transfer(errands, POLLIN, reply, head->bytes, deadline)
               ? g_bytes_new_take(g_steal_pointer(&reply), head->bytes)
               : NULL;
}

GBytes *errands_run(Errands *errands, Errand errand, uint64_t *argument, const void *data, size_t bytes, GError **error)
{
    LOCK_SCOPE(&errands->turn);
    if (errands->version < 2) {
        fail(error, "its agent is from an earlier release, which cannot do that; restart the JVM");
        return NULL;
    }
    const ErrandHead request = { errand, (uint32_t)bytes, *argument };
    ErrandHead head = request;
    g_autoptr(GBytes) reply = errands->established ? exchange(errands, &head, data) : NULL;
    for (int attempt = 0; !errands->established && attempt < OPENING_ATTEMPTS && open_stream(errands); attempt++) {
        head = request;
        errands->established = (reply = exchange(errands, &head, data)) != NULL;
        if (!reply)
            g_usleep(OPENING_PAUSE_MICROSECONDS);
    }
    *argument = head.argument;
    if (errands->timed_out)
        fail(error, "it does not answer, and may be stopped; its probes end, and it is attached again once it runs");
    else if (!reply)
        fail(error, "its agent does not answer; the JVM may have exited");
    else if (head.code)
        fail_with_code(error, (int)(head.code % 1000), "the JVM has refused, with JVMTI error %u", head.code);
    return reply && !head.code ? g_steal_pointer(&reply) : NULL;
}

void *errands_counters(Errands *errands)
{
    LOCK_SCOPE(&errands->mutex);
    return errands->counters;
}
