/* slow_spans.h: looks more often at the platform threads whose root spans have become slow. Listener only.
 * Memory: 1,024 threads are watched at a time. The others have the wall ticks alone. */
#pragma once
#include <stdint.h>

uint64_t slow_spans_next_look(void); /* UINT64_MAX if there is none */
void slow_spans_look(uint64_t now);  /* once that time has come */
