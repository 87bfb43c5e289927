#include "metrics/container_metrics.h"

#include "attach/cgroup.h"
#include "base/attributes.h"
#include "base/descriptor.h"

#include <string.h>

#define UNLIMITED 4e18
enum { FILE_LIMIT = 1 << 16, ID_DIGITS = 64 };

static double either(double first, double second)
{
    return first >= 0 ? first : second;
}

void container_measure(int proc, int root, Metrics *metrics)
{
    auto_fd memory = cgroup_open(proc, root, "memory");
    auto_fd cpu = cgroup_open(proc, root, "cpu");
    double limit = either(cgroup_number(memory, "memory.max", ""), cgroup_number(memory, "memory.limit_in_bytes", ""));
    metrics_add(
        metrics,
        LEVEL("container.memory.usage", "By", "Memory that the JVM's cgroup is charged for, page cache included."),
        either(cgroup_number(memory, "memory.current", ""), cgroup_number(memory, "memory.usage_in_bytes", "")), NULL);
    metrics_add(metrics, LEVEL("container.memory.limit", "By", "The memory limit of the JVM's cgroup."),
                limit < UNLIMITED ? limit : NOT_KNOWN, NULL);
    metrics_add(metrics, COUNTER("container.cpu.periods", "{period}", "Periods of the CPU quota that have passed."),
                cgroup_number(cpu, "cpu.stat", "nr_periods "), NULL);
    metrics_add(metrics,
                COUNTER("container.cpu.throttled_periods", "{period}", "Periods in which the CPU quota ran out."),
                cgroup_number(cpu, "cpu.stat", "nr_throttled "), NULL);
    metrics_add(metrics, COUNTER("container.cpu.throttled", "s", "Time for which the CPU quota held the cgroup back."),
                either(cgroup_number(cpu, "cpu.stat", "throttled_usec ") / 1e6,
                       cgroup_number(cpu, "cpu.stat", "throttled_time ") / 1e9),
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
