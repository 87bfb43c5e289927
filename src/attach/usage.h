/* usage.h: the CPU that a process uses, of which budgets are shares. */
#pragma once

#include <stdint.h>

/* Starts as all zeros. */
typedef struct {
    int64_t read_at, cpu_time;
    double cores;
} Usage;

/* In cores, since the last call, and one at least. proc is its /proc directory. */
double usage_in_cores(Usage *usage, int proc);
