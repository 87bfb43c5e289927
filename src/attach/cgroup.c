#include "attach/cgroup.h"

#include "base/descriptor.h"

#include <fcntl.h>
#include <math.h>
#include <string.h>

#define MOUNT "/sys/fs/cgroup/"
#define UNLIMITED 4e18

enum { FILE_LIMIT = 1 << 16 };

typedef struct {
    char *top;   /* where the hierarchy is mounted */
    char *whole; /* the group's path there, or NULL if it lies outside our cgroup namespace */
} GroupPaths;

static void paths_clear(GroupPaths *paths)
{
    g_free(paths->top);
    g_free(paths->whole);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GroupPaths, paths_clear)

/* The path on the line of that controller. "" is the one hierarchy of version 2. */
static char *group_path(const GString *groups, const char *controller)
{
    g_auto(GStrv) lines = g_strsplit(groups ? groups->str : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, ":", 3);
        g_auto(GStrv) controllers = g_strv_length(parts) == 3 ? g_strsplit(parts[1], ",", -1) : NULL;
        if (controllers && (*controller ? g_strv_contains((const char *const *)controllers, controller) : !*parts[1]))
            return g_strdup(parts[2]);
    }
    return NULL;
}

static GroupPaths find_paths(int proc, const char *controller)
{
    g_autoptr(GString) groups = descriptor_read_file(proc, "cgroup", FILE_LIMIT);
    g_autofree char *own_path = group_path(groups, controller);
    g_autofree char *path = own_path ? g_steal_pointer(&own_path) : group_path(groups, controller = "");
    char *top = g_strconcat(MOUNT, controller, NULL);
    return (GroupPaths){ top, path && !strstr(path, "/..") ? g_strconcat(top, path, NULL) : NULL };
}

static int open_directory(int root, const char *path)
{
    return path ? descriptor_open_in_root(root, path, O_PATH | O_DIRECTORY) : -1;
}

/* A container has its own group mounted as the top. */
int cgroup_open(int proc, int root, const char *controller)
{
    g_auto(GroupPaths) paths = find_paths(proc, controller);
    int fd = open_directory(root, paths.whole);
    return fd >= 0 ? fd : open_directory(root, paths.top);
}

static GString *read_file(int group, const char *file)
{
    auto_fd fd = group < 0 ? -1 : descriptor_open_regular_in_root(group, file);
    return fd < 0 ? NULL : descriptor_read_all(fd, FILE_LIMIT);
}

static double number_after(const GString *text, const char *key)
{
    const char *found = text ? strstr(text->str, key) : NULL;
    return found && g_ascii_isdigit(found[strlen(key)]) ? g_ascii_strtod(found + strlen(key), NULL) : NAN;
}

double cgroup_number(int group, const char *file, const char *key)
{
    g_autoptr(GString) text = read_file(group, file);
    return number_after(text, key);
}

Throttling cgroup_throttling(int group)
{
    g_autoptr(GString) text = read_file(group, "cpu.stat");
    double microseconds = number_after(text, "throttled_usec ");
    return (Throttling){ number_after(text, "nr_throttled "),
                         microseconds >= 0 ? microseconds / 1e6 : number_after(text, "throttled_time ") / 1e9 };
}

int64_t cgroup_quota_period(int group)
{
    g_autoptr(GString) both = read_file(group, "cpu.max");
    double quota = both ? number_after(both, "") : cgroup_number(group, "cpu.cfs_quota_us", "");
    double microseconds = !(quota > 0) ? 0
                          : both       ? number_after(both, " ")
                                       : cgroup_number(group, "cpu.cfs_period_us", "");
    return microseconds > 0 && microseconds < INT32_MAX ? (int64_t)microseconds * 1000 : 0;
}

static double number_of_either_version(int group, const char *file, const char *older_file, const char *key)
{
    double number = cgroup_number(group, file, key);
    return number >= 0 ? number : cgroup_number(group, older_file, key);
}

double cgroup_memory_usage(int group)
{
    return number_of_either_version(group, "memory.current", "memory.usage_in_bytes", "");
}

double cgroup_memory_limit(int group)
{
    double limit = number_of_either_version(group, "memory.max", "memory.limit_in_bytes", "");
    return limit < UNLIMITED ? limit : NAN;
}

double cgroup_oom_kills(int group)
{
    return number_of_either_version(group, "memory.events", "memory.oom_control", "oom_kill ");
}

static double limit_if_full(int group, uint64_t more)
{
    double limit = cgroup_number(group, "pids.max", "");
    return cgroup_number(group, "pids.current", "") + (double)more > limit ? limit : NAN;
}

static double find_full_upwards(int root, const GroupPaths *paths, uint64_t more)
{
    g_autofree char *path = g_strdup(paths->whole);
    while (path && strlen(path) >= strlen(paths->top)) {
        auto_fd group = open_directory(root, path);
        double limit = limit_if_full(group, more);
        if (group < 0 || limit >= 0)
            return limit;
        *strrchr(path, '/') = '\0';
    }
    return NAN;
}

/* A container sees its own group alone. A sidecar on the host sees those above it too. */
double cgroup_find_full_pids(int proc, int root, uint64_t more)
{
    g_auto(GroupPaths) paths = find_paths(proc, "pids");
    auto_fd group = cgroup_open(proc, root, "pids");
    auto_fd own_root = open("/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    double limit = limit_if_full(group, more);
    limit = limit >= 0 ? limit : find_full_upwards(root, &paths, more);
    return limit >= 0 ? limit : find_full_upwards(own_root, &paths, more);
}
