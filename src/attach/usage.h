/* usage.h: the CPU that a process uses, of which budgets are shares.
 * Threads: one for each Usage, which owns nothing. */
#pragma once

#include <stdint.h>

/* Starts as all zeros. */
typedef struct {
    int64_t read_at, fresh_until, cpu_time;
    double cores;
} Usage;

/* In cores, between the last two readings, and one at least. A costly reading is made less often than it is asked for.
 * proc is its /proc directory. */
double usage_in_cores(Usage *usage, int proc);
