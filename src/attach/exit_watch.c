#include "attach/exit_watch.h"

#include "base/descriptor.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { REPORT_PLACES = 3, INFO_EXIT = 1 << 3 };

/* Linux 6.15's struct pidfd_info, which Debian 12's headers lack. */
typedef struct {
    uint64_t mask, cgroup;
    uint32_t ids[11];
    int32_t exit_code;
} PidInfo;
#define GET_PID_INFO _IOWR(0xff, 11, PidInfo)

struct ExitWatch {
    int root, pidfd;
    time_t since;
    char *reports[REPORT_PLACES];
};

ExitWatch *exit_watch_create(const Process *process, const Launch *launch)
{
    ProcessStatus status = { 0 };
    process_read_status(process, &status);
    g_autofree char *pid = g_strdup_printf("%d", status.own_pid);
    g_autofree char *usual = g_strconcat("hs_err_pid", pid, ".log", NULL);
    const char *option = launch_option(launch, "-XX:ErrorFile=");
    g_autoptr(GString) chosen = g_string_new(option ? option : usual);
    g_string_replace(chosen, "%p", pid, 0);

    ExitWatch *watch = g_new0(ExitWatch, 1);
    watch->root = openat(process->directory, "root", O_PATH | O_DIRECTORY | O_CLOEXEC);
    watch->pidfd = *process->hidden_agent ? -1 : (int)syscall(SYS_pidfd_open, process->pid, 0);
    watch->since = time(NULL);
    watch->reports[0] = launch_absolute_path(process, chosen->str);
    watch->reports[1] = launch_absolute_path(process, usual);
    watch->reports[2] = g_strconcat("/tmp/", usual, NULL);
    return watch;
}

void exit_watch_destroy(ExitWatch *watch)
{
    if (!watch)
        return;
    descriptor_close(&watch->root);
    descriptor_close(&watch->pidfd);
    for (int i = 0; i < REPORT_PLACES; i++)
        g_free(watch->reports[i]);
    g_free(watch);
}

static bool wrote_report(const ExitWatch *watch)
{
    for (int i = 0; i < REPORT_PLACES; i++) {
        auto_fd report = descriptor_open_in_root(watch->root, watch->reports[i], O_PATH);
        struct stat status;
        if (report >= 0 && fstat(report, &status) == 0 && S_ISREG(status.st_mode) && status.st_mtime >= watch->since)
            return true;
    }
    return false;
}

ExitCause exit_watch_find_cause(const ExitWatch *watch, const Process *process, LastSigns signs)
{
    int status = process_zombie_status(process);
    PidInfo info = { .mask = INFO_EXIT };
    if (status < 0 && ioctl(watch->pidfd, GET_PID_INFO, &info) == 0 && (info.mask & INFO_EXIT))
        status = info.exit_code;
    int signal = status >= 0 && WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (signal == SIGKILL)
        return signs.oom_killer_came ? EXIT_OOM_KILLED : EXIT_BY_SIGNAL;
    if (signal == SIGABRT || signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
        wrote_report(watch))
        return EXIT_CRASHED;
    if (status >= 0)
        return signal ? EXIT_BY_SIGNAL : EXIT_IN_ORDER;
    return signs.began_to_exit ? EXIT_IN_ORDER : signs.oom_killer_came ? EXIT_OOM_KILLED : EXIT_UNKNOWN;
}
