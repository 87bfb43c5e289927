/* container_metrics.h: the container around a JVM. proc and root are the JVM's /proc/self and /.
 * Threads: any; it keeps no state. */
#pragma once
#include "model/metrics.h"

/* The memory and the CPU throttling of its cgroup, of either version, where they can be read. */
void container_measure(int proc, int root, Metrics *metrics);
