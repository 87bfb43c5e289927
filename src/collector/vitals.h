/* vitals.h: a JVM's own metrics, from its performance counters, /proc and its cgroup. They are read when
 * asked for, and from outside, so they cost the JVM nothing. Threads: any. */
#pragma once
#include "attach/connection.h"
#include "exporters/metrics.h"
#include "hotspot/layout.h"

typedef struct Vitals Vitals;

Vitals *vitals_create(const Connection *connection, Memory *memory, const Layout *layout);
Vitals *vitals_hold(Vitals *vitals); /* both accept NULL */
void vitals_release(Vitals *vitals);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Vitals, vitals_release)
/* With prefixed, the names of the JVM's metrics begin with sidelight. */
void vitals_measure(const Vitals *vitals, Metrics *metrics, bool prefixed);
