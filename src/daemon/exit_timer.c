#include "daemon/exit_timer.h"

#include "base/clock.h"
#include "base/descriptor.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* An orderly end always comes first, even with a timeout of zero. */
#define GRACE (2 * SECOND)

static struct pollfd triggers[2];
static int64_t delay;

/* It writes no log line, since the log may be what is stuck. */
static void *await_trigger(G_GNUC_UNUSED void *unused)
{
    while (poll(triggers, G_N_ELEMENTS(triggers), -1) <= 0)
        continue;
    g_usleep((gulong)(delay / MICROSECOND));
    _exit(EXIT_FAILURE);
}

void exit_timer_arm(int signal_fd, int64_t timeout)
{
    triggers[0] = (struct pollfd){ eventfd(0, EFD_CLOEXEC), POLLIN, 0 };
    triggers[1] = (struct pollfd){ fcntl(signal_fd, F_DUPFD_CLOEXEC, 0), POLLIN, 0 };
    delay = timeout + GRACE;
    GThread *thread = g_thread_try_new("exit-timer", await_trigger, NULL, NULL);
    if (thread)
        g_thread_unref(thread);
}

void exit_timer_start(void)
{
    descriptor_signal(triggers[0].fd);
}
