#include "attach/connection.h"

#include "attach/library.h"
#include "attach/refusal.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { SOCKET_LIST_LIMIT = 32 << 20, ANSWER_MS = 2000 };

#define TERMINATE(text) ((text)[sizeof(text) - 1] = '\0')

typedef union {
    struct cmsghdr header;
    char room[CMSG_SPACE(WELCOME_DESCRIPTORS * sizeof(int))];
} DescriptorBuffer;

/* Returns the address's size, or 0, which bind() and connect() refuse, if the name is too long. */
static socklen_t abstract_address(struct sockaddr_un *address, const char *name, size_t length)
{
    *address = (struct sockaddr_un){ .sun_family = AF_UNIX };
    if (length >= sizeof address->sun_path)
        return 0;
    memcpy(address->sun_path + 1, name, length);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
}

static int connect_name(const char *name, size_t length, int pid)
{
    struct sockaddr_un address;
    socklen_t bytes = abstract_address(&address, name, length);
    auto_fd fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    struct ucred peer;
    /* Anybody can take such a name. The kernel says who did. */
    if (connect(fd, (const struct sockaddr *)&address, bytes) != 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof peer }) != 0 || peer.pid != pid)
        return -1;
    return descriptor_steal(&fd);
}

int connection_lock_loading(const Process *process)
{
    ProcessStatus status = { 0 };
    process_read_status(process, &status);
    g_autofree char *name =
        g_strdup_printf("sidelight.loading.%d.%" G_GUINT64_FORMAT, status.own_pid, process->start_ticks);
    struct sockaddr_un address;
    socklen_t bytes = abstract_address(&address, name, strlen(name));
    auto_fd fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    return bind(fd, (const struct sockaddr *)&address, bytes) == 0 ? descriptor_steal(&fd) : -1;
}

static int connect_agent(const Process *process, GError **error)
{
    ProcessStatus status;
    if (!process_read_status(process, &status))
        return -1;
    if (!process_shares_namespace(process, "net")) {
        auto_fd network = openat(process->directory, "ns/net", O_RDONLY | O_CLOEXEC);
        if (setns(network, CLONE_NEWNET) != 0) {
            fail_with_code(error, REFUSAL_OTHER_NETWORK,
                           "it is in another network namespace; run the sidecar in its pod, or with CAP_SYS_ADMIN");
            return -1;
        }
    }
    g_autoptr(GString) sockets = descriptor_read_file(AT_FDCWD, "/proc/thread-self/net/unix", SOCKET_LIST_LIMIT);
    g_autofree char *prefix = g_strdup_printf("@" AGENT_SOCKET_PREFIX "%d.", status.own_pid);
    int fd = -1;
    for (const char *at = sockets ? sockets->str : ""; fd < 0 && (at = strstr(at, prefix)); at++)
        fd = connect_name(at + 1, strcspn(at + 1, "\n"), process->pid);
    return fd;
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

static bool send_claim(const Connection *connection, Claim *claim, const Process *process,
                       const char *library_directory)
{
    auto_fd root = openat(process->directory, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    /* A descriptor opens a way into our files, so only a directory that holds the agent is shown. */
    auto_fd volume = root < 0 && *library_directory ? open(library_directory, O_PATH | O_DIRECTORY | O_CLOEXEC) : -1;
    if (volume >= 0 && faccessat(volume, LIBRARY_NAME, F_OK, 0) != 0)
        descriptor_close(&volume);
    int proof = root >= 0 ? root : volume;
    DescriptorBuffer buffer = { .header = { CMSG_LEN(sizeof proof), SOL_SOCKET, SCM_RIGHTS } };
    memcpy(CMSG_DATA(&buffer.header), &proof, sizeof proof);
    struct msghdr packet = { .msg_iov = &(struct iovec){ claim, sizeof *claim }, .msg_iovlen = 1 };
    packet.msg_control = proof >= 0 ? &buffer : NULL;
    packet.msg_controllen = proof >= 0 ? CMSG_SPACE(sizeof proof) : 0;
    return sendmsg(connection->socket, &packet, MSG_NOSIGNAL) > 0;
}

static bool check_welcome(const Connection *connection, GError **error)
{
    const Welcome *welcome = &connection->welcome;
    g_autofree char *owner = g_utf8_make_valid(welcome->owner, -1);
    switch (welcome->result) {
    case CLAIM_GRANTED:
        return connection->descriptors[WELCOME_DESCRIPTORS - 1] >= 0 ||
               fail_with_code(error, REFUSAL_NO_RESOURCES,
                              "the agent's descriptors did not arrive; raise the sidecar's limit on open files");
    case CLAIM_TRY_AGAIN:
        return fail_with_code(error, REFUSAL_NOT_READY, "its agent is not ready");
    case CLAIM_OWNED:
        return fail_with_code(error, REFUSAL_OWNED,
                              "it is being profiled by %s; use that sidecar, or stop it and this one takes over",
                              owner);
    case CLAIM_NO_PROOF:
        return fail_with_code(
            error, REFUSAL_NO_SHARED_FILES,
            "the sidecar cannot show that it shares the JVM's files; run it as the JVM's user and group, "
            "or mount the directory of libsidelight.so at the same path in both containers");
    case CLAIM_NO_MEMORY_ACCESS:
        return fail_with_code(error, REFUSAL_NOT_DUMPABLE,
                              "it may not read its own /proc/self/mem, as after setcap, setuid or a change of user; "
                              "start it from a plain java binary, as its final user");
    default:
        return fail_with_code(
            error, REFUSAL_NO_RESOURCES,
            "its agent could not set up (%s); raise the JVM's limit on open files, or lower frame-buffer",
            g_strerror((int)welcome->error_number));
    }
}

static bool shake_hands(Connection *connection, const Process *process, Claim *claim, GError **error)
{
    Greeting greeting = { 0 };
    if (!receive(connection, &greeting, sizeof greeting, MESSAGE_GREETING))
        return fail_with_code(error, REFUSAL_NOT_READY, "its agent does not answer");
    if (!greeting.uid_allowed)
        return fail_with_code(error, REFUSAL_UID_MISMATCH,
                              "its agent does not admit uid %u; run the sidecar as the JVM's user, "
                              "or load the agent with -agentpath:DIR/libsidelight.so=uid=%u",
                              geteuid(), geteuid());
    TERMINATE(greeting.library_directory);
    int64_t asked = clock_now();
    Welcome *welcome = &connection->welcome;
    if (!send_claim(connection, claim, process, greeting.library_directory) ||
        !receive(connection, welcome, sizeof *welcome, MESSAGE_WELCOME))
        return fail_with_code(error, REFUSAL_NOT_READY, "its agent does not answer");
    TERMINATE(welcome->owner);
    TERMINATE(welcome->otel_service_name);
    TERMINATE(welcome->otel_resource_attributes);
    int64_t answered = clock_now(), its_time = (int64_t)(welcome->now & INT64_MAX);
    connection->clock_offset = its_time >= asked && its_time <= answered ? 0 : answered - its_time;
    return check_welcome(connection, error);
}

Connection *connection_open(const Process *process, const char *owner, uint64_t frame_buffer_bytes, GError **error)
{
    g_autoptr(Connection) connection = g_new0(Connection, 1);
    memset(connection->descriptors, -1, sizeof connection->descriptors);
    connection->socket = connect_agent(process, error);
    Claim claim = { .type = MESSAGE_CLAIM, .version = PROTOCOL_VERSION, .frame_buffer_bytes = frame_buffer_bytes };
    g_strlcpy(claim.owner, owner, sizeof claim.owner);
    return connection->socket >= 0 && shake_hands(connection, process, &claim, error) ? g_steal_pointer(&connection)
                                                                                      : NULL;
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
