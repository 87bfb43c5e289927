/* The application is a child, not an exec: when a container's first process ends, the kernel kills the sidecar
 * before it has delivered its last window. This process only passes on signals, so little can go wrong in it.
 * It does not even read the settings: the application starts first, whatever becomes of the sidecar. */
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/serve.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* For the sidecar to read its settings, and to exit once its shutdown-timeout is over. */
#define SIDECAR_TIMEOUT (3 * SECOND)
enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_BY_SIGNAL = 128 };

G_GNUC_NORETURN static void become_application(char **command, const sigset_t *original_mask)
{
    sigprocmask(SIG_SETMASK, original_mask, NULL);
    execvp(*command, command);
    int cause = errno;
    _exit(command_fail(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN,
                       g_strdup_printf("cannot run %s: %s", *command, g_strerror(cause))));
}

/* In a group of its own, so that Ctrl-C does not end it before the application. */
static void become_sidecar(char **flags, const sigset_t *original_mask, Wrapper *wrapper)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    command_ignore_write_signals();
    (void)signal(SIGTTOU, SIG_IGN);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    sigprocmask(SIG_SETMASK, original_mask, NULL);
    _exit(serve_beside(flags, wrapper));
}

static int await_application(pid_t application, pid_t *sidecar, const sigset_t *signals)
{
    for (;;) {
        siginfo_t info;
        int signal = sigwaitinfo(signals, &info), status;
        /* What a terminal sends, it sends to the whole group. */
        if (signal > 0 && signal != SIGCHLD && info.si_code != SI_KERNEL)
            kill(application, signal);
        for (pid_t ended; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
            if (ended == application)
                return status;
            if (ended == *sidecar)
                *sidecar = -1;
        }
    }
}

/* Returns whether the child has ended. SIGCHLD is blocked, so it waits here even if it comes early. */
static bool wait_for_child(pid_t child, int64_t deadline)
{
    sigset_t child_ended;
    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    while (waitpid(child, NULL, WNOHANG) == 0) {
        int64_t left = deadline - clock_now();
        if (left <= 0)
            return false;
        sigtimedwait(&child_ended, NULL, &(struct timespec){ left / SECOND, left % SECOND });
    }
    return true;
}

/* A sidecar that hangs, as on a file or a disk, must not keep the command's status from its caller. */
static void stop_sidecar(pid_t sidecar, Wrapper *wrapper)
{
    /* Each side sets its own flag before it reads the other's. So a sidecar that is still reading its settings will
     * see that the command has ended, and exit by itself. */
    wrapper->command_has_ended = true;
    int64_t deadline = clock_now() + SIDECAR_TIMEOUT;
    if (wrapper->settings_are_read) {
        kill(sidecar, SIGTERM);
        deadline += wrapper->shutdown_timeout;
    }
    if (wait_for_child(sidecar, deadline))
        return;
    kill(-sidecar, SIGKILL);
    command_warn("the sidecar has not stopped in time, and was killed");
}

static void warn_of_no_sidecar(void)
{
    command_warn("the command runs without a sidecar, which cannot be started: %s", g_strerror(errno));
}

static int end_likewise(int status)
{
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, WTERMSIG(status));
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
    (void)raise(WTERMSIG(status));
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    return EXIT_BY_SIGNAL + WTERMSIG(status); /* process 1 cannot signal itself */
}

int command_run(char **arguments)
{
    char **command = arguments;
    while (*command && strcmp(*command, "--") != 0)
        command++;
    if (!*command || !command[1])
        return command_fail(EXIT_USAGE, "usage: sidelight run [SETTINGS] -- COMMAND");
    *command++ = NULL;

    sigset_t signals, original_mask;
    sigfillset(&signals);
    static const int of_job_control[] = { SIGTSTP, SIGTTIN, SIGTTOU };
    for (size_t i = 0; i < G_N_ELEMENTS(of_job_control); i++)
        sigdelset(&signals, of_job_control[i]);
    (void)signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &original_mask);
    Wrapper *wrapper = mmap(NULL, sizeof *wrapper, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t application = wrapper == MAP_FAILED ? -1 : fork();
    if (application < 0) {
        warn_of_no_sidecar();
        prctl(PR_SET_CHILD_SUBREAPER, 0);
    }
    if (application <= 0)
        become_application(command, &original_mask);
    wrapper->pid = getpid();
    pid_t sidecar = fork();
    if (sidecar == 0)
        become_sidecar(arguments, &original_mask, wrapper);
    if (sidecar < 0)
        warn_of_no_sidecar();

    int status = await_application(application, &sidecar, &signals);
    if (sidecar > 0)
        stop_sidecar(sidecar, wrapper);
    return end_likewise(status);
}
