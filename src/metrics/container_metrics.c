#include "metrics/container_metrics.h"

#include "attach/cgroup.h"
#include "base/descriptor.h"

void container_measure(int proc, int root, Metrics *metrics)
{
    auto_fd memory = cgroup_open(proc, root, "memory");
    auto_fd cpu = cgroup_open(proc, root, "cpu");
    Throttling throttling = cgroup_throttling(cpu);
    metrics_add(
        metrics,
        LEVEL("container.memory.usage", "By", "Memory that the JVM's cgroup is charged for, page cache included."),
        cgroup_memory_usage(memory), NULL);
    metrics_add(metrics, LEVEL("container.memory.limit", "By", "The memory limit of the JVM's cgroup."),
                cgroup_memory_limit(memory), NULL);
    metrics_add(metrics, COUNTER("container.cpu.periods", "{period}", "Periods of the CPU quota that have passed."),
                cgroup_number(cpu, "cpu.stat", "nr_periods "), NULL);
    metrics_add(metrics,
                COUNTER("container.cpu.throttled_periods", "{period}", "Periods in which the CPU quota ran out."),
                throttling.periods, NULL);
    metrics_add(metrics, COUNTER("container.cpu.throttled", "s", "Time for which the CPU quota held the cgroup back."),
                throttling.seconds, NULL);
}
