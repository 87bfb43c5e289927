/* wall.h: tells the sidecar where every Java thread is, without signalling any. Listener only. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

void wall_start(uint64_t now, bool was_off); /* or else its interval has changed */
uint64_t wall_next_tick(void);
void wall_tick(uint64_t now); /* once that time has come */
/* A tick out of turn, for a list of every thread's stack. */
void wall_thread_dump(uint32_t thread_dump);
