/* The application is a child, not an exec: when a container's first process ends, the kernel kills the sidecar
 * before it has delivered its last window. This process only passes on signals, so little can go wrong in it. */
#include "cli/commands.h"
#include "cli/serve.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_BY_SIGNAL = 128 };

static void become_application(char **command, const sigset_t *original_mask)
{
    sigprocmask(SIG_SETMASK, original_mask, NULL);
    execvp(*command, command);
    int cause = errno;
    _exit(command_fail(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN,
                       g_strdup_printf("cannot run %s: %s", *command, g_strerror(cause))));
}

/* In a group of its own, so that Ctrl-C does not end it before the application. */
static void become_sidecar(char **flags, const sigset_t *original_mask, pid_t parent)
{
    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    command_ignore_write_signals();
    (void)signal(SIGTTOU, SIG_IGN);
    int nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    sigprocmask(SIG_SETMASK, original_mask, NULL);
    _exit(serve(flags, true, parent));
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
    g_autoptr(GError) error = NULL;
    if (!serve_can_start(arguments, &(bool){ false }, &error))
        return command_fail(EXIT_USAGE, error->message);

    sigset_t signals, original_mask;
    sigfillset(&signals);
    static const int of_job_control[] = { SIGTSTP, SIGTTIN, SIGTTOU };
    for (size_t i = 0; i < G_N_ELEMENTS(of_job_control); i++)
        sigdelset(&signals, of_job_control[i]);
    (void)signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, &original_mask);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t parent = getpid(), sidecar = fork();
    if (sidecar == 0)
        become_sidecar(arguments, &original_mask, parent);
    pid_t application = fork();
    if (application == 0)
        become_application(command, &original_mask);
    if (application < 0)
        return command_fail(EXIT_FAILURE, "cannot start a process; raise the limit on processes");

    int status = await_application(application, &sidecar, &signals);
    if (sidecar > 0 && kill(sidecar, SIGTERM) == 0)
        waitpid(sidecar, NULL, 0);
    return end_likewise(status);
}
