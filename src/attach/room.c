#include "attach/room.h"

#include "attach/cgroup.h"
#include "attach/refusal.h"
#include "base/descriptor.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define HEALS "; it is attached once there is room"
/* For the application's next threads, and for those that a sidecar under the same limit starts on demand. */
enum { SPARE_THREADS = 4 };
/* Attaching takes up to 14 at once. */
enum { DESCRIPTORS = 20 };
/* For the threads' stacks, the library and the agent's tables. */
enum { MEMORY_BYTES = 32 << 20 };

bool room_for_descriptors(const Process *process, GError **error)
{
    uint64_t limit = process_limit(process, "open files");
    ProcessStatus status;
    /* Counting them all can take long, and the size of their table is a bound. */
    if (limit == RLIM_INFINITY || !process_read_status(process, &status) ||
        status.descriptor_slots + DESCRIPTORS <= limit ||
        process_count_descriptors(process, limit) + DESCRIPTORS <= limit)
        return true;
    return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NO_RESOURCES,
                          "it has fewer than %d descriptors left under its limit of %" G_GUINT64_FORMAT
                          " open files (RLIMIT_NOFILE)" HEALS,
                          DESCRIPTORS, limit);
}

static bool room_for_stacks(const Process *process, const ProcessStatus *status, GError **error)
{
    bool short_of_addresses = status->mapped_bytes + MEMORY_BYTES > process_limit(process, "address space");
    if (!short_of_addresses && status->data_bytes + MEMORY_BYTES <= process_limit(process, "data size"))
        return true;
    return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NO_RESOURCES, "it has less than %d MiB left under its %s" HEALS,
                          MEMORY_BYTES >> 20, short_of_addresses ? "RLIMIT_AS" : "RLIMIT_DATA");
}

/* The sum over all processes of that real user that we can see, which includes a sidecar. */
static uint64_t count_threads_of_user(const Process *jvm, const ProcessStatus *own)
{
    uint64_t threads = *jvm->hidden_agent ? own->threads : 0;
    g_autoptr(GArray) pids = process_list();
    for (guint i = 0; pids && i < pids->len; i++) {
        g_autofree char *path = g_strdup_printf("/proc/%d", g_array_index(pids, int, i));
        auto_fd directory = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
        ProcessStatus status;
        if (process_read_status(&(Process){ .directory = directory }, &status) && status.real_uid == own->real_uid)
            threads += status.threads;
    }
    return threads;
}

/* A process that has exited counts against both limits until it is reaped. */
static bool take_slot(void)
{
    // NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork): the slots must be held as briefly as can be
    pid_t child = vfork();
    if (child == 0)
        _exit(0);
    return child > 0 || errno != EAGAIN;
}

/* Runs in a child of a process with threads, so it makes system calls only. */
static bool try_to_start(unsigned count, uid_t uid, uint64_t limit)
{
    (void)signal(SIGCHLD, SIG_DFL);
    if (getuid() == 0 || getuid() == uid) {
        setrlimit(RLIMIT_NPROC, &(struct rlimit){ limit, limit });
        syscall(SYS_setresuid, uid, uid, uid);
    }
    bool admitted = true;
    for (unsigned started = 1; started < count && admitted; started++)
        admitted = take_slot();
    while (wait(NULL) > 0)
        continue;
    return admitted;
}

/* No file in a container shows its pod's pids.max, nor the threads that its user has in other containers. The sidecar
 * shares both, so the kernel can be asked. With no exit signal, the child is not reaped by anybody else. */
static bool kernel_admits(unsigned count, uid_t uid, uint64_t limit)
{
    pid_t child = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0);
    if (child == 0)
        _exit(!try_to_start(count, uid, limit));
    if (child < 0)
        return errno != EAGAIN;
    int status = 0;
    while (waitpid(child, &status, (int)__WCLONE) < 0 && errno == EINTR)
        continue;
    return !WIFEXITED(status) || WEXITSTATUS(status) == 0;
}

/* What can be read comes first, since a trial that fails has taken the last slots for a moment. */
bool room_for_threads(const Process *process, int root, unsigned threads, GError **error)
{
    ProcessStatus status;
    if (!process_read_status(process, &status))
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NOT_READY, "its status cannot be read");
    if (!room_for_stacks(process, &status, error))
        return false;
    unsigned wanted = threads + SPARE_THREADS;
    double full = cgroup_find_full_pids(process->directory, root, wanted);
    if (full >= 0)
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NO_RESOURCES,
                              "it has fewer than %u threads left under its cgroup's pids.max of %.0f" HEALS, wanted,
                              full);
    /* The limit binds root only in a user namespace, and the trial shows that. */
    uint64_t limit = process_limit(process, "processes");
    if (limit != RLIM_INFINITY && status.real_uid != 0 && count_threads_of_user(process, &status) + wanted > limit)
        return fail_with_code(error, REFUSAL_ERROR, REFUSAL_NO_RESOURCES,
                              "it has fewer than %u threads left under its user's limit of %" G_GUINT64_FORMAT
                              " (RLIMIT_NPROC)" HEALS,
                              wanted, limit);
    return kernel_admits(wanted, status.real_uid, limit) ||
           fail_with_code(
               error, REFUSAL_ERROR, REFUSAL_NO_RESOURCES,
               "the kernel has no room for %u more threads, under the pids.max of the sidecar or its pod, or "
               "under RLIMIT_NPROC, which counts the user's threads in all containers" HEALS,
               wanted);
}
