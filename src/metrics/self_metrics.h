/* self_metrics.h: the sidecar's metrics, for scraping and for pushing alike. Threads: any. */
#pragma once
#include "daemon/registry.h"
#include "model/metrics.h"

/* With a target, only that JVM's series. */
Metrics *self_metrics_collect(Registry *registry, const Target *only);
