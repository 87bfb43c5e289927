#include "agent/listener.h"

#include "agent/core/own_thread.h"
#include "agent/core/system.h"
#include "agent/jvm_worker.h"
#include "agent/ownership.h"
#include "agent/requests/requests.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum { OWNER = 0, CLIENT_LIMIT = 5, LISTENING = CLIENT_LIMIT, WORKER_NEWS, POLLED };
#define SILENCE (OWNER_SILENCE_MS * MILLISECOND)
#define ACCEPT_PAUSE (100 * MILLISECOND)

static struct pollfd sockets[POLLED];
static uint64_t deadlines[CLIENT_LIMIT], accept_at;
static uid_t extra_uid;
static Owner owner;
static char library_directory[sizeof((Greeting *)0)->library_directory];

static char library_path[sizeof library_directory + sizeof LIBRARY_NAME];

static void close_all(const int *descriptors, int count)
{
    for (int i = 0; i < count; i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
}

static void hang_up(int client)
{
    close(sockets[client].fd);
    sockets[client].fd = -1;
    if (client == OWNER) {
        owner = (Owner){ 0 };
        ownership_end();
    }
}

static bool send_message(int fd, void *message, size_t bytes, const int *descriptors, size_t count)
{
    DescriptorBuffer buffer = { .header = { CMSG_LEN(count * sizeof(int)), SOL_SOCKET, SCM_RIGHTS } };
    struct msghdr packet = { .msg_iov = &(struct iovec){ message, bytes }, .msg_iovlen = 1 };
    if (count > 0) {
        memcpy(CMSG_DATA(&buffer.header), descriptors, count * sizeof(int));
        packet.msg_control = &buffer;
        packet.msg_controllen = CMSG_SPACE(count * sizeof(int));
    }
    return sendmsg(fd, &packet, MSG_DONTWAIT | MSG_NOSIGNAL) == (ssize_t)bytes;
}

static void accept_client(uint64_t now)
{
    int fd = accept4(sockets[LISTENING].fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd < 0) {
        accept_at = now + ACCEPT_PAUSE; /* out of descriptors: do not spin */
        return;
    }
    struct ucred peer;
    socklen_t length = sizeof peer;
    Greeting greeting = { .type = MESSAGE_GREETING };
    greeting.uid_allowed = getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
                           (peer.uid == 0 || peer.uid == geteuid() || peer.uid == extra_uid);
    if (greeting.uid_allowed)
        memcpy(greeting.library_directory, library_directory, sizeof library_directory);
    if (send_message(fd, &greeting, sizeof greeting, NULL, 0) && greeting.uid_allowed) {
        for (int client = OWNER + 1; client < CLIENT_LIMIT; client++) {
            if (sockets[client].fd < 0) {
                sockets[client].fd = fd;
                deadlines[client] = now + SILENCE;
                return;
            }
        }
    }
    close(fd);
}

static bool is_same_file(int fd, const char *path)
{
    struct stat shown, own;
    return syscall(SYS_fstat, fd, &shown) == 0 && syscall(SYS_newfstatat, AT_FDCWD, path, &own, 0) == 0 &&
           shown.st_dev == own.st_dev && shown.st_ino == own.st_ino;
}

/* Returns the number of descriptors, which the caller closes, or -1. Sets *lost if there was no room for one. */
static int receive_message(int fd, void *message, size_t bytes, int descriptors[WELCOME_DESCRIPTORS], bool *lost)
{
    DescriptorBuffer buffer;
    struct msghdr packet = { .msg_iov = &(struct iovec){ message, bytes }, .msg_iovlen = 1 };
    packet.msg_control = &buffer;
    packet.msg_controllen = sizeof buffer;
    ssize_t received = recvmsg(fd, &packet, MSG_CMSG_CLOEXEC);
    *lost = packet.msg_flags & MSG_CTRUNC;
    size_t count = 0;
    if (received >= 0 && packet.msg_controllen >= CMSG_LEN(0) && buffer.header.cmsg_type == SCM_RIGHTS) {
        count = smaller((buffer.header.cmsg_len - CMSG_LEN(0)) / sizeof(int), WELCOME_DESCRIPTORS);
        memcpy(descriptors, CMSG_DATA(&buffer.header), count * sizeof(int));
    }
    if (received > 0)
        return (int)count;
    close_all(descriptors, (int)count);
    return -1;
}

static bool receive_claim(int fd, Claim *claim, bool *proven, bool *proof_lost)
{
    int proofs[WELCOME_DESCRIPTORS], count = receive_message(fd, claim, sizeof *claim, proofs, proof_lost);
    for (int i = 0; i < count; i++)
        *proven = *proven || is_same_file(proofs[i], "/") || is_same_file(proofs[i], library_path);
    close_all(proofs, count);
    return claim->type == MESSAGE_CLAIM;
}

static void answer_claim(int client, uint64_t now)
{
    Claim claim = { 0 };
    bool proven = false, proof_lost = false;
    if (!receive_claim(sockets[client].fd, &claim, &proven, &proof_lost)) {
        hang_up(client);
        return;
    }
    Welcome welcome = { .type = MESSAGE_WELCOME, .result = CLAIM_NO_PROOF };
    int descriptors[WELCOME_DESCRIPTORS];
    memset(descriptors, -1, sizeof descriptors);
    if (proven && claim.frame_buffer_bytes == 0) {
        descriptors[0] = open("/proc/self", O_PATH | O_DIRECTORY | O_CLOEXEC);
        welcome.result = descriptors[0] < 0 ? CLAIM_TRY_AGAIN : CLAIM_INTRODUCED;
        welcome.owner = owner;
    } else if (proven && sockets[OWNER].fd >= 0) {
        welcome.result = CLAIM_OWNED;
        welcome.owner = owner;
    } else if (proven) {
        welcome.result = ownership_begin(&claim, &welcome, descriptors);
    } else if (proof_lost) {
        welcome.result = CLAIM_NO_RESOURCES;
        welcome.error_number = EMFILE;
    }
    bool granted = welcome.result == CLAIM_GRANTED;
    send_message(sockets[client].fd, &welcome, sizeof welcome, descriptors,
                 granted ? WELCOME_DESCRIPTORS : welcome.result == CLAIM_INTRODUCED);
    close_all(descriptors, WELCOME_DESCRIPTORS);
    if (!granted) {
        hang_up(client);
        return;
    }
    owner = claim.owner;
    sockets[OWNER].fd = sockets[client].fd;
    sockets[client].fd = -1;
    deadlines[OWNER] = now + SILENCE;
}

static void obey_owner(uint64_t now)
{
    Configure wanted = { 0 };
    int descriptors[WELCOME_DESCRIPTORS],
        count = receive_message(sockets[OWNER].fd, &wanted, sizeof wanted, descriptors, &(bool){ false });
    if (wanted.type != MESSAGE_REQUESTS || count != REQUEST_DESCRIPTORS || !requests_start(descriptors))
        close_all(descriptors, count);
    if (count < 0 || (wanted.type == MESSAGE_CONFIGURE && !ownership_configure(&wanted)))
        hang_up(OWNER);
    else
        deadlines[OWNER] = now + SILENCE;
}

static void wait_for_work(void)
{
    uint64_t now = now_sigsafe(), due = ownership_run(now);
    for (int client = 0; client < CLIENT_LIMIT; client++)
        if (sockets[client].fd >= 0)
            due = smaller(due, deadlines[client]);
    sockets[LISTENING].events = now >= accept_at ? POLLIN : 0;
    if (now < accept_at)
        due = smaller(due, accept_at);
    sockets[WORKER_NEWS].fd = jvm_worker_news();
    now = now_sigsafe();
    struct timespec timeout = to_timespec(due > now ? due - now : 0);
    if (ppoll(sockets, POLLED, due == UINT64_MAX ? NULL : &timeout, NULL) < 0)
        for (int i = 0; i < POLLED; i++)
            sockets[i].revents = 0;
    if (sockets[WORKER_NEWS].revents & POLLIN)
        eventfd_read(sockets[WORKER_NEWS].fd, &(eventfd_t){ 0 });
}

static void *run_listener(void *unused)
{
    (void)unused;
    prctl(PR_SET_NAME, "sidelight");
    for (;;) {
        wait_for_work();
        uint64_t now = now_sigsafe();
        for (int client = 0; client < CLIENT_LIMIT; client++) {
            if (sockets[client].fd < 0)
                continue;
            if (sockets[client].revents && client == OWNER)
                obey_owner(now);
            else if (sockets[client].revents)
                answer_claim(client, now);
            else if (now >= deadlines[client])
                hang_up(client);
        }
        if (sockets[LISTENING].revents & POLLNVAL)
            sockets[LISTENING].fd = -1; /* the application closed it */
        else if (sockets[LISTENING].revents)
            accept_client(now);
    }
    return NULL;
}

static void find_library_directory(void)
{
    Dl_info info;
    /* With no symbol versions we get glibc's oldest realpath(), which allocates nothing. */
    static char resolved[PATH_MAX];
    const char *path = dladdr(sockets, &info) ? realpath(info.dli_fname, resolved) : NULL;
    /* A copy that a sidecar put in /tmp proves nothing: others may have the same /tmp. */
    const char *name = path ? strrchr(path, '/') : NULL;
    if (name && strcmp(name, "/" LIBRARY_NAME) == 0 && (size_t)(name - path) < sizeof library_directory) {
        memcpy(library_directory, path, (size_t)(name - path));
        memcpy(library_path, path, strlen(path) + 1);
    }
}

bool listener_start(uid_t also_allowed)
{
    extra_uid = also_allowed;
    find_library_directory();
    uint64_t id = now_sigsafe();
    syscall(SYS_getrandom, &id, sizeof id, 1 /* GRND_NONBLOCK */);
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    int name_bytes = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, AGENT_SOCKET_PREFIX "%d.%016" PRIx64,
                              (int)getpid(), id);
    socklen_t address_bytes = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)name_bytes);

    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0)
        return false;
    for (int i = 0; i < POLLED; i++)
        sockets[i] = (struct pollfd){ .fd = i == LISTENING ? fd : -1, .events = POLLIN };
    pthread_t thread;
    if (bind(fd, (const struct sockaddr *)&address, address_bytes) == 0 && listen(fd, 16) == 0 &&
        own_thread_start(&thread, run_listener))
        return true;
    close(fd);
    return false;
}
