#include "cli/background.h"

#include "base/abstract_socket.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "cli/waiting.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STATUS_PERIOD (500 * MILLISECOND)

enum { BACKLOG = 8, ANSWER_BYTES = 4096, ANSWER_TIMEOUT_MS = 120000 };
/* An answer's first byte. A message follows the last. */
enum { STOPPED = 's', WRITTEN = 'w', FAILED = 'f' };

/* The peer of the `stop` that has come. */
static int asker = -1;

static char *socket_name(const JvmClient *client)
{
    return g_strconcat("sidelight.background.", client->id, NULL);
}

static bool is_trusted(const struct ucred *peer)
{
    return peer->uid == geteuid() || peer->uid == 0;
}

int background_claim(const JvmClient *client, GError **error)
{
    g_autofree char *name = socket_name(client);
    auto_fd socket = abstract_socket_bind(name);
    if (socket >= 0 && listen(socket, BACKLOG) == 0)
        return descriptor_steal(&socket);
    fail(error, "profiling has been started already for that JVM; end it with `sidelight stop`");
    return -1;
}

bool background_enter(GError **error)
{
    (void)fflush(stdout);
    waiting_catch_signals();
    pid_t child = fork();
    if (child < 0)
        return fail(error, "cannot stay in the background: %s", g_strerror(errno));
    if (child > 0)
        _exit(EXIT_SUCCESS); /* the connection to the sidecar is the child's now, and must not be shut down */
    setsid();
    /* Whoever reads the command's output must not wait for this process. A terminal or a log still gets its errors. */
    struct stat errors;
    bool is_read = fstat(STDERR_FILENO, &errors) == 0 && (S_ISFIFO(errors.st_mode) || S_ISSOCK(errors.st_mode));
    auto_fd nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    for (int fd = STDIN_FILENO; fd <= (is_read ? STDERR_FILENO : STDOUT_FILENO); fd++)
        dup2(nothing, fd);
    return true;
}

static bool is_asked_to_stop(int socket)
{
    while (asker < 0) {
        auto_fd peer = accept4(socket, NULL, NULL, SOCK_CLOEXEC);
        struct ucred who;
        if (peer < 0)
            break;
        if (getsockopt(peer, SOL_SOCKET, SO_PEERCRED, &who, &(socklen_t){ sizeof who }) == 0 && is_trusted(&who))
            asker = descriptor_steal(&peer);
    }
    return asker >= 0;
}

bool background_wait(JvmClient *client, const char *path, int socket, int64_t until)
{
    for (;;) {
        poll(&(struct pollfd){ socket, POLLIN, 0 }, 1,
             clock_milliseconds_until(MIN(until, clock_now() + STATUS_PERIOD)));
        if (is_asked_to_stop(socket) || waiting_is_over(client, path))
            return false;
        if (clock_now() >= until)
            return true;
    }
}

void background_answer(int socket, bool has_written, const GError *error)
{
    g_autofree char *answer = g_strdup_printf("%c%s",
                                              error         ? FAILED
                                              : has_written ? WRITTEN
                                                            : STOPPED,
                                              error ? error->message : "");
    if (is_asked_to_stop(socket))
        send(asker, answer, strlen(answer), MSG_NOSIGNAL);
}

bool background_end(const JvmClient *client, bool *has_written, GError **error)
{
    g_autofree char *name = socket_name(client);
    struct ucred peer;
    auto_fd socket = abstract_socket_connect(name, &peer);
    char answer[ANSWER_BYTES] = "";
    /* Root may end any user's, but takes only a trusted word for what has been written. */
    if (socket < 0 || (!is_trusted(&peer) && geteuid() != 0))
        return true;
    struct pollfd waiting = { socket, POLLIN, 0 };
    if (poll(&waiting, 1, ANSWER_TIMEOUT_MS) > 0 && recv(socket, answer, sizeof answer - 1, 0) > 0)
        poll(&waiting, 1, ANSWER_TIMEOUT_MS); /* until it has exited, so that `start` may follow */
    *has_written = is_trusted(&peer) && *answer == WRITTEN;
    return !is_trusted(&peer) || *answer != FAILED || fail(error, "%s", answer + 1);
}
