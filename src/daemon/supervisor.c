#include "daemon/supervisor.h"

#include "base/clock.h"
#include "base/log.h"

#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define FIRST_DELAY (100 * MILLISECOND)
#define LONGEST_DELAY (30 * SECOND)
#define HEALTHY_LIFE MINUTE

/* Returns the worker's wait status. As process 1, it also reaps what others have left. */
static int await_worker(pid_t worker, const sigset_t *signals, bool *stopping)
{
    for (;;) {
        int signal = sigwaitinfo(signals, NULL), status;
        if (signal == SIGTERM || signal == SIGINT) {
            *stopping = true;
            kill(worker, SIGTERM);
        }
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;)
            if (ended == worker)
                return status;
    }
}

static bool sleep_unless_stopped(sigset_t signals, int64_t delay)
{
    sigdelset(&signals, SIGCHLD);
    return sigtimedwait(&signals, NULL, &(struct timespec){ delay / SECOND, delay % SECOND }) < 0;
}

static void report_death(int status)
{
    if (WIFSIGNALED(status))
        log_write(LOG_ERROR, "the worker has died of signal %d (%s), and is started again", WTERMSIG(status),
                  g_strsignal(WTERMSIG(status)));
    else if (WEXITSTATUS(status) != SUPERVISOR_RESTART)
        log_write(LOG_ERROR, "the worker has failed, and is started again");
}

int supervisor_run(int (*work)(void *context), void *context)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGCHLD);
    (void)signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    bool stopping = false;
    for (int64_t delay = 0; !stopping && sleep_unless_stopped(signals, delay);) {
        int64_t began = clock_now();
        pid_t supervisor = getpid(), worker = fork();
        if (worker == 0) {
            prctl(PR_SET_PDEATHSIG, SIGTERM);
            exit(getppid() == supervisor ? work(context) : EXIT_SUCCESS);
        }
        int status = worker < 0 ? W_EXITCODE(EXIT_FAILURE, 0) : await_worker(worker, &signals, &stopping);
        stopping = stopping || status == 0;
        if (!stopping)
            report_death(status);
        delay = clock_now() - began > HEALTHY_LIFE ? FIRST_DELAY : CLAMP(delay * 2, FIRST_DELAY, LONGEST_DELAY);
    }
    return EXIT_SUCCESS;
}
