/* self_metrics.h: the series of the sidecar and of the JVMs that it knows, as they are now.
 * Threads: any; it keeps no state. */
#pragma once
#include "session/context.h"
#include "session/target.h"

void self_metrics_add_sidecar(Metrics *metrics, const SessionContext *context, bool settings_are_valid);
/* targets is a target list, oldest first. */
void self_metrics_add_targets(Metrics *metrics, const SessionContext *context, const GPtrArray *targets);
