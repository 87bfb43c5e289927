#include "attach/finder.h"

#include "attach/launch.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/log.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define LONGEST_DELAY (5 * SECOND)
enum { EAGER_LOOKS = 10, DESCRIPTORS_FOR_A_LOOK = 8 };

/* A process is looked at again when its number of threads changes, as it does when a JVM starts in it. */
typedef struct {
    uint64_t start_ticks, inode, threads, scan;
    int looks;
    int64_t next_look;
    bool reported;
} Seen;

struct Finder {
    const Settings *settings;
    FinderCallback *found;
    void *context;
    GHashTable *seen;
    uint64_t scan, newest_pid;
    int newest_pid_fd;
    bool looks_owed;
};

Finder *finder_create(const Settings *settings, FinderCallback *found, void *context)
{
    Finder *finder = g_new0(Finder, 1);
    *finder = (Finder){ settings, found, context, .seen = g_hash_table_new_full(NULL, NULL, NULL, g_free) };
    finder->newest_pid_fd = open("/proc/sys/kernel/ns_last_pid", O_RDONLY | O_CLOEXEC);
    return finder;
}

void finder_destroy(Finder *finder)
{
    g_hash_table_unref(finder->seen);
    descriptor_close(&finder->newest_pid_fd);
    g_free(finder);
}

static bool is_listed(const Settings *settings, int pid)
{
    for (guint i = 0; settings->pids && i < settings->pids->len; i++)
        if (g_array_index(settings->pids, int, i) == pid)
            return true;
    return false;
}

bool finder_wants_program(const Settings *settings, const Process *process)
{
    g_autoptr(Launch) launch = launch_read(process);
    if (launch->only_archives)
        return false;
    return settings->match ? g_regex_match(settings->match, launch->name, 0, NULL) : !launch->is_tool;
}

static bool is_wanted(const Finder *finder, const Process *process)
{
    const Settings *settings = finder->settings;
    /* One that was asked for by pid becomes a target even if it is no JVM, so that users learn why. */
    if (is_listed(settings, process->pid))
        return finder->scan == 1 || process_runtime(process) != RUNTIME_NONE;
    return (!settings->ancestor || process_descends_from(process, settings->ancestor)) &&
           process_runtime(process) != RUNTIME_NONE && finder_wants_program(settings, process);
}

static void look_at(Finder *finder, int pid, Seen *seen)
{
    Process process;
    if (!process_open(&process, pid))
        return;
    if (process.start_ticks != seen->start_ticks)
        *seen = (Seen){ process.start_ticks, seen->inode, seen->threads, .scan = seen->scan };
    seen->looks++;
    seen->next_look = clock_now() + CLAMP((seen->looks - EAGER_LOOKS) * SECOND / 4, 0, LONGEST_DELAY);
    if (!seen->reported && is_wanted(finder, &process)) {
        seen->reported = true;
        finder->found(process, finder->context);
    } else {
        process_close(&process);
    }
}

static bool visit(Finder *finder, int pid)
{
    char path[40];
    struct stat tasks;
    g_snprintf(path, sizeof path, "/proc/%d/task", pid);
    if (stat(path, &tasks) != 0)
        return false;
    uint64_t threads = tasks.st_nlink - 2;
    Seen *seen = g_hash_table_lookup(finder->seen, GINT_TO_POINTER(pid));
    if (!seen && threads < 2 && !is_listed(finder->settings, pid))
        return true;
    if (!seen) {
        seen = g_new0(Seen, 1);
        g_hash_table_insert(finder->seen, GINT_TO_POINTER(pid), seen);
    }
    seen->scan = finder->scan;
    /* A new inode may be a new process with the old pid. */
    bool changed = !seen->reported && seen->threads != threads;
    if (seen->inode != tasks.st_ino || (changed && clock_now() >= seen->next_look)) {
        seen->inode = tasks.st_ino;
        seen->threads = threads;
        look_at(finder, pid, seen);
    } else {
        finder->looks_owed |= changed;
    }
    return true;
}

static gboolean was_not_seen(G_GNUC_UNUSED void *pid, void *seen, void *finder)
{
    return ((const Seen *)seen)->scan != ((const Finder *)finder)->scan;
}

/* Every new process and thread changes it. It is 0 where the kernel does not tell. */
static uint64_t read_newest_pid(const Finder *finder)
{
    char text[32] = "";
    return pread(finder->newest_pid_fd, text, sizeof text - 1, 0) > 0 ? g_ascii_strtoull(text, NULL, 10) : 0;
}

static bool has_descriptors(void)
{
    int taken[DESCRIPTORS_FOR_A_LOOK], count = 0;
    while (count < DESCRIPTORS_FOR_A_LOOK && (taken[count] = open("/", O_PATH | O_CLOEXEC)) >= 0)
        count++;
    for (int i = 0; i < count; i++)
        close(taken[i]);
    return count == DESCRIPTORS_FOR_A_LOOK;
}

void finder_forget(Finder *finder, int pid)
{
    g_hash_table_remove(finder->seen, GINT_TO_POINTER(pid));
    finder->looks_owed = true;
}

bool finder_has_found_all(const Finder *finder)
{
    const Settings *settings = finder->settings;
    for (guint i = 0; settings->pids && i < settings->pids->len; i++) {
        const Seen *seen = g_hash_table_lookup(finder->seen, GINT_TO_POINTER(g_array_index(settings->pids, int, i)));
        if (!seen || !seen->reported)
            return false;
    }
    return settings->pids && !settings->match;
}

void finder_scan(Finder *finder)
{
    const Settings *settings = finder->settings;
    uint64_t newest_pid = read_newest_pid(finder);
    if (newest_pid != 0 && newest_pid == finder->newest_pid && !finder->looks_owed)
        return;
    /* A sidecar that is out of descriptors for a while would take every process for something else, and for good. */
    g_autoptr(GArray) pids = NULL;
    if (!has_descriptors() ||
        !(pids = settings->pids && !settings->match ? g_array_ref(settings->pids) : process_list())) {
        finder->looks_owed = true;
        return;
    }
    /* A thread has its id a moment before /proc shows it. */
    finder->looks_owed = newest_pid != finder->newest_pid;
    finder->newest_pid = newest_pid;
    finder->scan++;
    for (guint i = 0; i < pids->len; i++)
        if (!visit(finder, g_array_index(pids, int, i)) && finder->scan == 1 && pids == settings->pids)
            log_write(LOG_WARN, "there is no process %d; in a pod, set shareProcessNamespace: true",
                      g_array_index(pids, int, i));
    g_hash_table_foreach_remove(finder->seen, was_not_seen, finder);
}

bool finder_is_alone(bool supervised)
{
    /* In a pod that shares its processes, the first is the pod's own. */
    if ((supervised ? getppid() : getpid()) != 1)
        return false;
    g_autoptr(GArray) pids = process_list();
    return pids && pids->len == 1U + supervised;
}
