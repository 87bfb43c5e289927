#include "config/event_choices.h"

#include <linux/perf_event.h>
#include <stddef.h>

#define COUNTERS(ROW) \
    ROW("page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 100) \
    ROW("major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ, 1) \
    ROW("context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 10) \
    ROW("cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 30000000) \
    ROW("instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 30000000) \
    ROW("cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, 1000000) \
    ROW("cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, 100000) \
    ROW("branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, 100000)

#define NAME(name, type, config, period) name,
#define COUNTER(name, type, config, period) { type, config, period },

const char *const event_choices[] = { "cpu", "wall", "alloc", "lock", "live", COUNTERS(NAME) NULL };
const CounterChoice counter_choices[COUNTER_CHOICES] = { COUNTERS(COUNTER) };
