#include "attach/agent_requests.h"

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

struct AgentRequests {
    GMutex turn, mutex; /* the second guards the descriptors' numbers, and is never held for long */
    int control, proc, stream, counters_fd;
    void *counters;
    bool established, timed_out;
};

AgentRequests *agent_requests_create(const Connection *connection)
{
    AgentRequests *requests = g_atomic_rc_box_new0(AgentRequests);
    *requests = (AgentRequests){
        .control = connection->socket, .proc = connection->descriptors[WELCOME_PROC], .stream = -1, .counters_fd = -1
    };
    g_mutex_init(&requests->turn);
    g_mutex_init(&requests->mutex);
    return requests;
}

void agent_requests_close(AgentRequests *requests)
{
    LOCK_SCOPE(&requests->mutex);
    requests->control = requests->proc = -1;
    shutdown(requests->stream, SHUT_RDWR);
}

AgentRequests *agent_requests_hold(AgentRequests *requests)
{
    return requests ? g_atomic_rc_box_acquire(requests) : NULL;
}

static void clear_agent_requests(void *data)
{
    AgentRequests *requests = data;
    descriptor_close(&requests->stream);
    descriptor_close(&requests->counters_fd);
    if (requests->counters)
        munmap(requests->counters, COUNTERS_BYTES);
    g_mutex_clear(&requests->turn);
    g_mutex_clear(&requests->mutex);
}

void agent_requests_release(AgentRequests *requests)
{
    if (requests)
        g_atomic_rc_box_release_full(requests, clear_agent_requests);
}

static bool create_counters(AgentRequests *requests)
{
    auto_fd fd = memfd_create("sidelight-counters", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || fallocate(fd, 0, 0, COUNTERS_BYTES) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return false;
    void *counters = mmap(NULL, COUNTERS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (counters == MAP_FAILED)
        return false;
    requests->counters = counters;
    requests->counters_fd = descriptor_steal(&fd);
    return true;
}

static bool open_stream(AgentRequests *requests)
{
    LOCK_SCOPE(&requests->mutex);
    int pair[2];
    if (requests->control < 0 || (!requests->counters && !create_counters(requests)) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return false;
    descriptor_close(&requests->stream);
    requests->stream = pair[0];
    auto_fd theirs = pair[1];
    const int descriptors[REQUEST_DESCRIPTORS] = {
        [REQUEST_SOCKET] = theirs, [REQUEST_COUNTERS] = requests->counters_fd
    };
    return connection_send_descriptors(requests->control, &(uint32_t){ MESSAGE_REQUESTS }, sizeof(uint32_t),
                                       descriptors, REQUEST_DESCRIPTORS);
}

static int64_t jvm_cpu_time(AgentRequests *requests)
{
    LOCK_SCOPE(&requests->mutex);
    g_auto(GStrv) fields = process_read_stat(requests->proc);
    return process_cpu_time(fields);
}

/* A late reply would leave us unsure of what the JVM has done. So on a timeout the agent is let go: it restores every
 * class when it next runs, and is then attached anew. */
static bool await_stream(AgentRequests *requests, short event, int64_t deadline)
{
    int64_t cpu_time = -1;
    for (int64_t timeout = SECOND; clock_now() < deadline; timeout = STANDSTILL_TIMEOUT) {
        if (poll(&(struct pollfd){ requests->stream, event, 0 }, 1, (int)(timeout / MILLISECOND)) != 0)
            return true;
        int64_t before = cpu_time;
        if ((cpu_time = jvm_cpu_time(requests)) == before)
            break;
    }
    LOCK_SCOPE(&requests->mutex);
    requests->timed_out = true;
    shutdown(requests->stream, SHUT_RDWR);
    shutdown(descriptor_steal(&requests->control), SHUT_RDWR);
    return false;
}

static bool transfer(AgentRequests *requests, short direction, void *data, size_t bytes, int64_t deadline)
{
    for (char *at = data, *end = at + bytes; at < end;) {
        if (!await_stream(requests, direction, deadline))
            return false;
        ssize_t moved = direction == POLLOUT
                            ? send(requests->stream, at, (size_t)(end - at), MSG_DONTWAIT | MSG_NOSIGNAL)
                            : recv(requests->stream, at, (size_t)(end - at), MSG_DONTWAIT);
        if (moved == 0 || (moved < 0 && errno != EINTR && errno != EAGAIN))
            return false;
        at += MAX(moved, 0);
    }
    return true;
}

static GBytes *exchange(AgentRequests *requests, AgentRequestHead *head, const void *data)
{
    int64_t deadline = clock_now() + ANSWER_TIMEOUT;
    if (!transfer(requests, POLLOUT, head, sizeof *head, deadline) ||
        (data && !transfer(requests, POLLOUT, (void *)(uintptr_t)data, head->bytes, deadline)) ||
        !transfer(requests, POLLIN, head, sizeof *head, deadline) || head->bytes > AGENT_REQUEST_BYTE_LIMIT)
        return NULL;
    g_autofree void *reply = g_malloc(head->bytes + 1);
    return transfer(requests, POLLIN, reply, head->bytes, deadline)
               ? g_bytes_new_take(g_steal_pointer(&reply), head->bytes)
               : NULL;
}

GBytes *agent_request(AgentRequests *requests, AgentRequestType type, uint64_t *argument, const void *data,
                      size_t bytes, GError **error)
{
    LOCK_SCOPE(&requests->turn);
    AgentRequestHead head = { type, (uint32_t)bytes, *argument };
    g_autoptr(GBytes) reply = requests->established || open_stream(requests) ? exchange(requests, &head, data) : NULL;
    requests->established |= reply != NULL;
    *argument = head.argument;
    if (requests->timed_out)
        fail(error, "it does not answer, and may be stopped; its probes end, and it is attached again once it runs");
    else if (!reply)
        fail(error, "its agent does not answer; the JVM may have exited");
    else if (head.code)
        fail_with_code(error, AGENT_REQUEST_ERROR, (int)(head.code % 1000), "the JVM has refused, with JVMTI error %u",
                       head.code);
    return reply && !head.code ? g_steal_pointer(&reply) : NULL;
}

void *agent_requests_counters(AgentRequests *requests)
{
    LOCK_SCOPE(&requests->mutex);
    return requests->counters;
}
