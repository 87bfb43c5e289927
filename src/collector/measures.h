/* measures.h: the sidecar's metrics, for scraping and for pushing alike. Threads: any. */
#pragma once
#include "collector/fleet.h"
#include "exporters/metrics.h"

/* With a target, only that JVM's series. */
Metrics *measures_collect(Fleet *fleet, const Target *only);
