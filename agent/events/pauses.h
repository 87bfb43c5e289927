/* pauses.h: tells the sidecar when the JVM's threads have stood still. JVMTI announces each collection. The JVM keeps
 * only sums of its other safepoints, so those are polled, and their starts are known only to a tenth of a second. */
#pragma once
#include <stdint.h>

/* Listener only. */
void pauses_start(void);
void pauses_poll(uint64_t now);

/* For the collector's callbacks, once they have entered. */
void pauses_begin_collection(void);
void pauses_end_collection(void);
