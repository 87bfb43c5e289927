/* jvm_metrics.h: a JVM's own metrics, from its performance counters, /proc and its cgroup. They are read when
 * asked for, and from outside, so they cost the JVM nothing. Threads: any. */
#pragma once
#include "attach/connection.h"
#include "hotspot/layout.h"
#include "model/metrics.h"

typedef struct JvmMetrics JvmMetrics;

JvmMetrics *jvm_metrics_create(const Connection *connection, Memory *memory, const Layout *layout);
JvmMetrics *jvm_metrics_hold(JvmMetrics *jvm_metrics); /* both accept NULL */
void jvm_metrics_release(JvmMetrics *jvm_metrics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JvmMetrics, jvm_metrics_release)
/* With prefixed, the names of the JVM's metrics begin with sidelight. */
void jvm_metrics_measure(const JvmMetrics *jvm_metrics, Metrics *metrics, bool prefixed);
