/* sources.h: the agent's sources of samples, one row each: its Source, and the SourceType that switches it.
 * config/events.c has the sidecar's row for each. */
#pragma once

#define SOURCE_TABLE(ROW) \
    ROW(CPU, cpu_source) \
    ROW(WALL, wall_source) \
    ROW(ALLOC, alloc_source) \
    ROW(LIVE, live_source) \
    ROW(MONITOR, monitor_source) \
    ROW(PARK, park_source) \
    ROW(CALLS, calls_source) \
    ROW(SPANS, spans_source) \
    ROW(HOLDERS, holders_source) \
    ROW(EXCEPTIONS, exceptions_source) \
    ROW(OFFHEAP, offheap_source) \
    ROW(NATIVEMEM, nativemem_source) \
    ROW(NATIVELOCK, nativelock_source)

enum { COUNTER_LIMIT = 8 };

#define SOURCE_CONSTANT(name, type) SOURCE_##name,
typedef enum {
    SOURCE_TABLE(SOURCE_CONSTANT) /* and those that have no code of their own: */
    SOURCE_UPKEEP,                /* has no samples; it counts the agent's fixed cost */
    SOURCE_UNMOUNTED,             /* counts the drops of unmounted threads, whose samples arrive as SOURCE_WALL */
    SOURCE_GC_CALL,               /* the stack of a caller of System.gc(), whose object_id is the call's number */
    SOURCE_USER_CLOCK,            /* helps the CPU timers out; its samples arrive as SOURCE_CPU */
    SOURCE_PERF_CLOCK,            /* takes the place of the CPU timers; its samples arrive as SOURCE_CPU */
    SOURCE_FIRST_COUNTER,         /* of COUNTER_LIMIT perf counters */
    SOURCE_LIMIT = 32,
} Source;

_Static_assert(SOURCE_FIRST_COUNTER + COUNTER_LIMIT <= SOURCE_LIMIT, "too many sources");
