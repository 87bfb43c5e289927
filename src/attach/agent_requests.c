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

/* The agent takes no new agent_requests while it restores the classes of its last owner. */
enum { OPENING_ATTEMPTS = 250, OPENING_PAUSE_MICROSECONDS = 20000 };

struct AgentRequests {
    GMutex turn, mutex; /* the second guards the descriptors' numbers, and is never held for long */
    int control, proc, stream, counters_fd;
    void *counters;
    uint32_t version;
    bool established, timed_out;
};

AgentRequests *agent_requests_create(const Connection *connection)
{
    AgentRequests *agent_requests = g_atomic_rc_box_new0(AgentRequests);
    *agent_requests = (AgentRequests){ .control = connection->socket,
                                       .proc = connection->descriptors[WELCOME_PROC],
                                       .stream = -1,
                                       .counters_fd = -1,
                                       .version = connection->version };
    g_mutex_init(&agent_requests->turn);
    g_mutex_init(&agent_requests->mutex);
    return agent_requests;
}

void agent_requests_close(AgentRequests *agent_requests)
{
    LOCK_SCOPE(&agent_requests->mutex);
    agent_requests->control = agent_requests->proc = -1;
    shutdown(agent_requests->stream, SHUT_RDWR);
}

AgentRequests *agent_requests_hold(AgentRequests *agent_requests)
{
    return agent_requests ? g_atomic_rc_box_acquire(agent_requests) : NULL;
}

static void clear_agent_requests(void *data)
{
    AgentRequests *agent_requests = data;
    descriptor_close(&agent_requests->stream);
    descriptor_close(&agent_requests->counters_fd);
    if (agent_requests->counters)
        munmap(agent_requests->counters, COUNTERS_BYTES);
    g_mutex_clear(&agent_requests->turn);
    g_mutex_clear(&agent_requests->mutex);
}

void agent_requests_release(AgentRequests *agent_requests)
{
    if (agent_requests)
        g_atomic_rc_box_release_full(agent_requests, clear_agent_requests);
}

static bool create_counters(AgentRequests *agent_requests)
{
    auto_fd fd = memfd_create("sidelight-counters", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd < 0 || fallocate(fd, 0, 0, COUNTERS_BYTES) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return false;
    void *counters = mmap(NULL, COUNTERS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (counters == MAP_FAILED)
        return false;
    agent_requests->counters = counters;
    agent_requests->counters_fd = descriptor_steal(&fd);
    return true;
}

static bool open_stream(AgentRequests *agent_requests)
{
    LOCK_SCOPE(&agent_requests->mutex);
    int pair[2];
    if (agent_requests->control < 0 || (!agent_requests->counters && !create_counters(agent_requests)) ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) != 0)
        return false;
    descriptor_close(&agent_requests->stream);
    agent_requests->stream = pair[0];
    auto_fd theirs = pair[1];
    const int descriptors[ERRAND_DESCRIPTORS] = {
        [ERRAND_SOCKET] = theirs, [ERRAND_COUNTERS] = agent_requests->counters_fd
    };
    return connection_send_descriptors(agent_requests->control, &(uint32_t){ MESSAGE_ERRANDS }, sizeof(uint32_t),
                                       descriptors, ERRAND_DESCRIPTORS);
}

static int64_t jvm_cpu_time(AgentRequests *agent_requests)
{
    LOCK_SCOPE(&agent_requests->mutex);
    g_auto(GStrv) fields = process_read_stat(agent_requests->proc);
    return process_cpu_time(fields);
}

/* A late reply would leave us unsure of what the JVM has done. So on a timeout the agent is let go: it restores every
 * class when it next runs, and is then attached anew. */
static bool await_stream(AgentRequests *agent_requests, short event, int64_t deadline)
{
    int64_t cpu_time = -1;
    for (int64_t timeout = SECOND; clock_now() < deadline; timeout = STANDSTILL_TIMEOUT) {
        if (poll(&(struct pollfd){ agent_requests->stream, event, 0 }, 1, (int)(timeout / MILLISECOND)) != 0)
            return true;
        int64_t before = cpu_time;
        if ((cpu_time = jvm_cpu_time(agent_requests)) == before)
            break;
    }
    LOCK_SCOPE(&agent_requests->mutex);
    agent_requests->timed_out = true;
    shutdown(agent_requests->stream, SHUT_RDWR);
    shutdown(descriptor_steal(&agent_requests->control), SHUT_RDWR);
    return false;
}

static bool transfer(AgentRequests *agent_requests, short direction, void *data, size_t bytes, int64_t deadline)
{
    for (char *at = data, *end = at + bytes; at < end;) {
        if (!await_stream(agent_requests, direction, deadline))
            return false;
        ssize_t moved = direction == POLLOUT
                            ? send(agent_requests->stream, at, (size_t)(end - at), MSG_DONTWAIT | MSG_NOSIGNAL)
                            : recv(agent_requests->stream, at, (size_t)(end - at), MSG_DONTWAIT);
        if (moved == 0 || (moved < 0 && errno != EINTR && errno != EAGAIN))
            return false;
        at += MAX(moved, 0);
    }
    return true;
}

static GBytes *exchange(AgentRequests *agent_requests, ErrandHead *head, const void *data)
{
    int64_t deadline = clock_now() + ANSWER_TIMEOUT;
    if (!transfer(agent_requests, POLLOUT, head, sizeof *head, deadline) ||
        (data && !transfer(agent_requests, POLLOUT, (void *)(uintptr_t)data, head->bytes, deadline)) ||
        !transfer(agent_requests, POLLIN, head, sizeof *head, deadline) || head->bytes > ERRAND_BYTE_LIMIT)
        return NULL;
    g_autofree void *reply = g_malloc(head->bytes + 1);
    return transfer(agent_requests, POLLIN, reply, head->bytes, deadline)
               ? g_bytes_new_take(g_steal_pointer(&reply), head->bytes)
               : NULL;
}

GBytes *agent_request(AgentRequests *agent_requests, Errand errand, uint64_t *argument, const void *data, size_t bytes,
                      GError **error)
{
    LOCK_SCOPE(&agent_requests->turn);
    if (agent_requests->version < 2) {
        fail(error, "its agent is from an earlier release, which cannot do that; restart the JVM");
        return NULL;
    }
    const ErrandHead request = { errand, (uint32_t)bytes, *argument };
    ErrandHead head = request;
    g_autoptr(GBytes) reply = agent_requests->established ? exchange(agent_requests, &head, data) : NULL;
    for (int attempt = 0; !agent_requests->established && attempt < OPENING_ATTEMPTS && open_stream(agent_requests);
         attempt++) {
        head = request;
        agent_requests->established = (reply = exchange(agent_requests, &head, data)) != NULL;
        if (!reply)
            g_usleep(OPENING_PAUSE_MICROSECONDS);
    }
    *argument = head.argument;
    if (agent_requests->timed_out)
        fail(error, "it does not answer, and may be stopped; its probes end, and it is attached again once it runs");
    else if (!reply)
        fail(error, "its agent does not answer; the JVM may have exited");
    else if (head.code)
        fail_with_code(error, AGENT_REQUEST_ERROR, (int)(head.code % 1000), "the JVM has refused, with JVMTI error %u",
                       head.code);
    return reply && !head.code ? g_steal_pointer(&reply) : NULL;
}

void *agent_requests_counters(AgentRequests *agent_requests)
{
    LOCK_SCOPE(&agent_requests->mutex);
    return agent_requests->counters;
}
