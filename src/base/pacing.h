/* pacing.h: splits long work that nobody waits for into short turns. On a core that the JVM saturates, a burst of a few
 * milliseconds would delay every request in flight by as much.
 * Threads: any; each has its own state, and allocates nothing. */
#pragma once
#include <stdbool.h>

/* From now on, the calling thread rests after each turn for which has_time() holds. */
void pacing_start(bool (*has_time)(void *context), void *context);
/* Where a turn may end, with no lock held. It does nothing on a thread that has not started pacing. */
void pacing_step(void);
