#include "attach/errands.h"

#include "base/descriptor.h"
#include "base/error.h"
#include "base/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

/* The agent takes no new errands while it restores the classes of its last owner. */
enum { OPENING_ATTEMPTS = 250, OPENING_PAUSE_MICROSECONDS = 20000 };

struct Errands {
    GMutex turn, mutex; /* the second guards the two sockets' numbers, and is never held for long */
    int control, stream, counters_fd;
    void *counters;
    uint32_t version;
    bool established;
};

Errands *errands_create(const Connection *connection)
{
    Errands *errands = g_atomic_rc_box_new0(Errands);
    *errands =
        (Errands){ .control = connection->socket, .stream = -1, .counters_fd = -1, .version = connection->version };
    g_mutex_init(&errands->turn);
    g_mutex_init(&errands->mutex);
    return errands;
}

void errands_close(Errands *errands)
{
    LOCK_SCOPE(&errands->mutex);
    errands->control = -1;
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

static bool receive_all(int stream, void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t received = recv(stream, (char *)data + done, bytes - done, 0);
        if (received == 0 || (received < 0 && errno != EINTR))
            return false;
        done += (size_t)MAX(received, 0);
    }
    return true;
}

static GBytes *exchange(int stream, ErrandHead *head, const void *data)
{
    if (!descriptor_write_all(stream, head, sizeof *head) || !descriptor_write_all(stream, data, head->bytes) ||
        !receive_all(stream, head, sizeof *head) || head->bytes > ERRAND_BYTE_LIMIT)
        return NULL;
    g_autofree void *reply = g_malloc(head->bytes + 1);
    return receive_all(stream, reply, head->bytes) ? g_bytes_new_take(g_steal_pointer(&reply), head->bytes) : NULL;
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
    g_autoptr(GBytes) reply = errands->established ? exchange(errands->stream, &head, data) : NULL;
    for (int attempt = 0; !errands->established && attempt < OPENING_ATTEMPTS && open_stream(errands); attempt++) {
        head = request;
        errands->established = (reply = exchange(errands->stream, &head, data)) != NULL;
        if (!reply)
            g_usleep(OPENING_PAUSE_MICROSECONDS);
    }
    *argument = head.argument;
    if (!reply)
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
