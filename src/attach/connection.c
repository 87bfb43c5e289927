#include "attach/connection.h"

#include "attach/library.h"
#include "attach/refusal.h"
#include "base/abstract_socket.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { ANSWER_MS = 2000 };

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

/* The kernel gives pid 0 for a peer in a PID namespace that we cannot see. */
static int connect_name(const char *name, int pid)
{
    struct ucred peer;
    auto_fd fd = abstract_socket_connect(name, &peer);
    return fd >= 0 && peer.pid == pid ? descriptor_steal(&fd) : -1;
}

int connection_lock_loading(const Process *process)
{
    ProcessStatus status = { 0 };
    process_read_status(process, &status);
    g_autofree char *name =
        g_strdup_printf("sidelight.loading.%d.%" G_GUINT64_FORMAT, status.own_pid, process->start_ticks);
    return abstract_socket_bind(name);
}

/* Connects to a socket with that prefix that the process listens on. */
static int connect_prefix(const Process *process, const char *prefix)
{
    ProcessStatus status;
    if (!process_read_status(process, &status))
        return -1;
    g_autofree char *pid = g_strdup_printf(".%d.", status.own_pid);
    g_auto(GStrv) names = abstract_socket_list(prefix);
    int fd = -1;
    for (char **name = names; fd < 0 && *name; name++)
        fd = strstr(*name, pid) ? connect_name(*name, process->pid) : -1;
    return fd;
}

static int connect_agent(const Process *process, GError **error)
{
    if (!process_shares_namespace(process, "net")) {
        auto_fd network = openat(process->directory, "ns/net", O_RDONLY | O_CLOEXEC);
        if (setns(network, CLONE_NEWNET) != 0) {
            fail_with_code(error, REFUSAL_ERROR, REFUSAL_OTHER_NETWORK,
                           "it is in another network namespace; run the sidecar in its pod, or with CAP_SYS_ADMIN");
            return -1;
        }
    }
    return connect_prefix(process, AGENT_SOCKET_PREFIX);
}

OtherAgent connection_find_other_agent(const Process *process)
{
    auto_fd fd = connect_prefix(process, ANY_AGENT_SOCKET_PREFIX);
    g_autofree char *buffer = fd >= 0 ? process_find_mapping(process, "memfd:" FRAME_BUFFER_NAME) : NULL;
    return fd < 0 ? NO_OTHER_AGENT : buffer ? OTHER_AGENT_OWNED : OTHER_AGENT_DORMANT;
}

static bool receive(Connection *connection, void *message, size_t bytes, MessageType type)
{
    DescriptorBuffer buffer = { 0 };
    struct msghdr packet = { .msg_iov = &(struct iovec){ message, bytes }, .msg_iovlen = 1 };
    packet.msg_control = type == MESSAGE_WELCOME ? &buffer : NULL;
    packet.msg_controllen = type == MESSAGE_WELCOME ? sizeof buffer : 0;
    if (poll(&(struct pollfd){ connection->socket, POLLIN, 0 }, 1, ANSWER_MS) <= 0 ||
        recvmsg(connection->socket, &packet, MSG_CMSG_CLOEXEC) <= 0)
        return false;
    if (packet.msg_controllen >= CMSG_LEN(0) && buffer.header.cmsg_type == SCM_RIGHTS)
        memcpy(connection->descriptors, CMSG_DATA(&buffer.header),
               MIN(buffer.header.cmsg_len - CMSG_LEN(0), sizeof connection->descriptors));
    return *(const uint32_t *)message == type;
}

/* A directory's descriptor would open a way into our files, so the JVM is shown only its own root, or the library. */
static int open_proof(const Process *process, const Greeting *greeting)
{
    int root = *process->hidden_agent ? -1 : openat(process->directory, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root >= 0 || !*greeting->library_directory)
        return root;
    auto_fd volume = open(greeting->library_directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return openat(volume, LIBRARY_NAME, O_PATH | O_NOFOLLOW | O_CLOEXEC);
}

static bool check_welcome(const Connection *connection, GError **error)
{
    const Welcome *welcome = &connection->welcome;
    g_autofree char *url = g_utf8_make_valid(welcome->owner.url, -1);
    switch (welcome->result) {
    case CLAIM_GRANTED:
        return connection->descriptors[WELCOME_DESCRIPTORS - 1] >= 0 ||
               fail_with_code(error, REFUSAL_ERROR, REFUSAL_NO_RESOURCES,
                              "the agent's descriptors did not arrive; raise the sidecar's limit on open files");
    case CLAIM_INTRODUCED:
        return true;
    case CLAIM_TRY_AGAIN:
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NOT_READY, "its agent is not ready");
    case CLAIM_OWNED:
        return fail_with_code(
            error, REFUSAL_ERROR, REFUSAL_OWNED,
            "it is being profiled by the sidecar at %s (pid %u); use that sidecar, or stop it and this one takes over",
            url, welcome->owner.pid);
    case CLAIM_NO_PROOF:
        return fail_with_code(
            error, REFUSAL_ERROR, REFUSAL_NO_SHARED_FILES,
            "the sidecar cannot show that it shares the JVM's files; run it as the JVM's user and group, "
            "or mount the directory of libsidelight.so at the same path in both containers");
    case CLAIM_NO_MEMORY_ACCESS:
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NOT_DUMPABLE,
                              "it may not read its own /proc/self/mem, as after setcap, setuid or a change of user; "
                              "start it from a plain java binary, as its final user");
    default:
        return fail_with_code(
            error, REFUSAL_ERROR, REFUSAL_NO_RESOURCES,
            "its agent could not set up (%s); raise the JVM's limit on open files, or lower frame-buffer",
            g_strerror((int)welcome->error_number));
    }
}

static bool shake_hands(Connection *connection, const Process *process, Claim *claim, GError **error)
{
    Greeting greeting = { 0 };
    if (!receive(connection, &greeting, sizeof greeting, MESSAGE_GREETING))
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NOT_READY, "its agent does not answer");
    if (!greeting.uid_allowed)
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_UID_MISMATCH,
                              "its agent does not admit uid %u; run the sidecar as the JVM's user, "
                              "or load the agent with -agentpath:DIR/libsidelight.so=uid=%u",
                              geteuid(), geteuid());
    TERMINATE(greeting.library_directory);
    auto_fd proof = open_proof(process, &greeting);
    int64_t asked = clock_now();
    Welcome *welcome = &connection->welcome;
    if (!connection_send_descriptors(connection->socket, claim, sizeof *claim, &proof, proof >= 0) ||
        !receive(connection, welcome, sizeof *welcome, MESSAGE_WELCOME))
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NOT_READY, "its agent does not answer");
    TERMINATE(welcome->owner.url);
    TERMINATE(welcome->otel_service_name);
    TERMINATE(welcome->otel_resource_attributes);
    int64_t answered = clock_now(), its_time = (int64_t)(welcome->now & INT64_MAX);
    connection->clock_offset = its_time >= asked && its_time <= answered ? 0 : answered - its_time;
    return check_welcome(connection, error);
}

/* Returns it even if the handshake has failed, with an error then. NULL if no agent is listening. */
static Connection *claim_agent(const Process *process, const char *own_url, uint64_t frame_buffer_bytes, GError **error)
{
    g_autoptr(Connection) connection = g_new0(Connection, 1);
    memset(connection->descriptors, -1, sizeof connection->descriptors);
    connection->socket =
        *process->hidden_agent ? connect_name(process->hidden_agent, 0) : connect_agent(process, error);
    Claim claim = { .type = MESSAGE_CLAIM, .frame_buffer_bytes = frame_buffer_bytes, .owner.pid = (uint32_t)getpid() };
    g_strlcpy(claim.owner.url, own_url, sizeof claim.owner.url);
    if (connection->socket < 0)
        return NULL;
    shake_hands(connection, process, &claim, error);
    return g_steal_pointer(&connection);
}

Connection *connection_open(const Process *process, const char *own_url, uint64_t frame_buffer_bytes, GError **error)
{
    g_autoptr(Connection) connection = claim_agent(process, own_url, frame_buffer_bytes, error);
    return *error ? NULL : g_steal_pointer(&connection);
}

char *connection_ask_owner(const Process *process)
{
    g_autoptr(Connection) connection = claim_agent(process, "", 0, NULL);
    return connection && connection->welcome.owner.pid ? g_utf8_make_valid(connection->welcome.owner.url, -1) : NULL;
}

bool connection_send_descriptors(int socket, const void *message, size_t bytes, const int *descriptors, size_t count)
{
    DescriptorBuffer buffer = { .header = { CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
    memcpy(CMSG_DATA(&buffer.header), descriptors, count * sizeof(int));
    struct msghdr packet = { .msg_iov = &(struct iovec){ (void *)(uintptr_t)message, bytes }, .msg_iovlen = 1 };
    packet.msg_control = count ? &buffer : NULL;
    packet.msg_controllen = count ? CMSG_SPACE(count * sizeof(int)) : 0;
    return sendmsg(socket, &packet, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

bool connection_meet_hidden(const char *name, Process *process, GError **error)
{
    if (!g_str_has_prefix(name, AGENT_SOCKET_PREFIX)) {
        auto_fd fd = connect_name(name, 0);
        return fd >= 0 && fail_with_code(error, REFUSAL_ERROR, REFUSAL_NO_SHARED_PID_NAMESPACE,
                                         "its agent is of another version of Sidelight; " OTHER_AGENT_CURE);
    }
    Process unknown = { .directory = -1 };
    g_strlcpy(unknown.hidden_agent, name, sizeof unknown.hidden_agent);
    g_autoptr(Connection) connection = connection_open(&unknown, "", 0, error);
    return connection && process_adopt(process, descriptor_steal(&connection->descriptors[0]), name);
}

void connection_close(Connection *connection)
{
    descriptor_close(&connection->socket);
    for (int i = 0; i < WELCOME_DESCRIPTORS; i++)
        descriptor_close(&connection->descriptors[i]);
    g_free(connection);
}

bool connection_configure(const Connection *connection, const Configure *wanted)
{
    return send(connection->socket, wanted, sizeof *wanted, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}
