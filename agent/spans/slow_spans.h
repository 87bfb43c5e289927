/* slow_spans.h: looks more often at the platform threads whose root spans have become slow. Listener only.
 * Memory: 1,024 threads are watched at a time. The others have the wall ticks alone. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* When to wake up for it. UINT64_MAX if there is no need. */
uint64_t slow_spans_next_look(void);
/* For each time that the listener is awake. Returns whether anything was due. */
bool slow_spans_look(uint64_t now);
