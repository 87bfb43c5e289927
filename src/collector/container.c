#include "collector/container.h"

#include "base/attributes.h"
#include "base/descriptor.h"

#include <fcntl.h>
#include <string.h>

#define MOUNT "/sys/fs/cgroup/"
#define UNLIMITED 4e18
enum { FILE_LIMIT = 1 << 16, ID_DIGITS = 64 };

/* The path on the line of that controller. "" is the one hierarchy of version 2. */
static char *group_path(const GString *groups, const char *controller)
{
    g_auto(GStrv) lines = g_strsplit(groups->str, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, ":", 3);
        g_auto(GStrv) controllers = g_strv_length(parts) == 3 ? g_strsplit(parts[1], ",", -1) : NULL;
        if (controllers && (*controller ? g_strv_contains((const char *const *)controllers, controller) : !*parts[1]))
            return g_strdup(parts[2]);
    }
    return NULL;
}

/* A container has its own group mounted as the top. */
static int open_group(int root, const GString *groups, const char *controller)
{
    g_autofree char *own_path = group_path(groups, controller);
    g_autofree char *path = own_path ? g_steal_pointer(&own_path) : group_path(groups, controller = "");
    g_autofree char *top = g_strconcat(MOUNT, controller, NULL);
    g_autofree char *whole = path && !strstr(path, "/..") ? g_strconcat(top, path, NULL) : NULL;
    int fd = whole ? descriptor_open_in_root(root, whole, O_PATH | O_DIRECTORY) : -1;
    return fd >= 0 ? fd : descriptor_open_in_root(root, top, O_PATH | O_DIRECTORY);
}

/* The number after the key, or at the start of the file if the key is "". */
static double read_number(int group, const char *file, const char *key)
{
    auto_fd fd = group < 0 ? -1 : descriptor_open_regular_in_root(group, file);
    g_autoptr(GString) text = fd < 0 ? NULL : descriptor_read_all(fd, FILE_LIMIT);
    const char *found = text ? strstr(text->str, key) : NULL;
    return found && g_ascii_isdigit(found[strlen(key)]) ? g_ascii_strtod(found + strlen(key), NULL) : NOT_KNOWN;
}

static double either(double first, double second)
{
    return first >= 0 ? first : second;
}

void container_measure(int proc, int root, Metrics *metrics)
{
    g_autoptr(GString) groups = descriptor_read_file(proc, "cgroup", FILE_LIMIT);
    if (!groups)
        return;
    auto_fd memory = open_group(root, groups, "memory");
    auto_fd cpu = open_group(root, groups, "cpu");
    double limit = either(read_number(memory, "memory.max", ""), read_number(memory, "memory.limit_in_bytes", ""));
    metrics_add(
        metrics,
        LEVEL("container.memory.usage", "By", "Memory that the JVM's cgroup is charged for, page cache included."),
        either(read_number(memory, "memory.current", ""), read_number(memory, "memory.usage_in_bytes", "")), NULL);
    metrics_add(metrics, LEVEL("container.memory.limit", "By", "The memory limit of the JVM's cgroup."),
                limit < UNLIMITED ? limit : NOT_KNOWN, NULL);
    metrics_add(metrics, COUNTER("container.cpu.periods", "{period}", "Periods of the CPU quota that have passed."),
                read_number(cpu, "cpu.stat", "nr_periods "), NULL);
    metrics_add(metrics,
                COUNTER("container.cpu.throttled_periods", "{period}", "Periods in which the CPU quota ran out."),
                read_number(cpu, "cpu.stat", "nr_throttled "), NULL);
    metrics_add(metrics, COUNTER("container.cpu.throttled", "s", "Time for which the CPU quota held the cgroup back."),
                either(read_number(cpu, "cpu.stat", "throttled_usec ") / 1e6,
                       read_number(cpu, "cpu.stat", "throttled_time ") / 1e9),
                NULL);
}

void container_describe(int proc, GArray *attributes)
{
    g_autoptr(GString) groups = descriptor_read_file(proc, "cgroup", FILE_LIMIT);
    for (const char *at = groups ? groups->str : ""; *at; at += MAX(strspn(at, "0123456789abcdef"), 1)) {
        g_autofree char *id = strspn(at, "0123456789abcdef") == ID_DIGITS ? g_strndup(at, ID_DIGITS) : NULL;
        attributes_set(attributes, "container.id", id);
    }
}

void container_describe_pod(GArray *attributes)
{
    static const char *const keys[] = {
        "k8s.cluster.name", "k8s.node.name", "k8s.namespace.name", "k8s.deployment.name",
        "k8s.pod.name",     "k8s.pod.uid",   "k8s.container.name",
    };
    g_autofree char *namespace = descriptor_read_line("/var/run/secrets/kubernetes.io/serviceaccount/namespace", NULL);
    attributes_set(attributes, "k8s.namespace.name", namespace);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autofree char *variable = g_strdelimit(g_ascii_strup(keys[i], -1), ".", '_');
        attributes_set(attributes, keys[i], g_getenv(variable));
    }
}
