/* jvm_metrics.h: a JVM's own metrics, from its performance counters, /proc and its cgroup. They are read when asked
 * for, and from outside, so they cost the JVM nothing.
 * Threads: any; it keeps no state. */
#pragma once
#include "model/metrics.h"
#include "session/target.h"

/* With prefixed, the names of the JVM's metrics begin with sidelight. */
void jvm_metrics_measure(const JvmView *view, const TargetProgress *progress, Metrics *metrics, bool prefixed);
