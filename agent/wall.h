/* wall.h: tells the sidecar where every Java thread is, without signalling any. Listener only. */
#pragma once
#include <stdint.h>

void wall_start(uint64_t now);
/* Ticks if it is time, and returns when the next tick is due. */
uint64_t wall_run(uint64_t now);
/* A tick of no weight, for a list of every thread's stack. */
void wall_census(uint32_t census);
