/* finding.h: something that is wrong with a JVM, and the checks that look for it. docs/incidents.md has their
 * thresholds, and the reasons for those.
 * Ownership: a list owns its findings and their texts, and borrows their resources and names from the windows.
 * Threads: any; each check is a pure function.
 * Memory: a few numbers for each window and each method that a check sums by. */
#pragma once
#include "model/window.h"

/* Of two that are equally severe, the earlier leads: it is the likelier cause of the other. */
typedef enum {
    FINDING_DEADLOCK,
    FINDING_NEAR_MEMORY_LIMIT,
    FINDING_OFFHEAP_LEAK,
    FINDING_HEAP_LEAK,
    FINDING_CPU_THROTTLING,
    FINDING_GC_PAUSES,
    FINDING_EXCEPTION_STORM,
    FINDING_PINNING,
    FINDING_POOL_EXHAUSTION,
    FINDING_LOCK_CONTENTION,
    FINDING_KINDS,
} FindingKind;

/* Where to see more: a profile, or else one of the routes and commands "pauses" and "memory". */
typedef struct {
    const char *event, *route;
    const char *parameter, *option; /* one thing more for the profile, in a URL and on a command line; or NULL */
    const char *leaf;               /* the class that the profile's stacks must end in, or NULL */
} Lead;

typedef struct {
    FindingKind kind;
    char *message;
    const char *advice;
    Lead evidence;
    int64_t from, to;
    double times_threshold;
    bool is_critical;
    const char *code; /* the method that the message names first, or NULL */
    const Resource *resource;
} Finding;

/* What a check is given. */
typedef struct {
    const GPtrArray *windows; /* of one JVM, oldest first; at least one */
    ExitCause exit_cause;     /* if it has exited at the end of those */
    GArray *found;            /* of Finding */
} Examination;

typedef void Check(const Examination *examination);

Check check_deadlocks, check_lock_contention, check_pools, check_pinning;
Check check_gc_pauses, check_throttling, check_exceptions;
Check check_heap_leaks, check_offheap_leaks, check_memory_limit;

static inline const Window *examined_window(const Examination *examination, guint index)
{
    return examination->windows->pdata[index];
}

/* Takes the message. */
static inline void examination_report(const Examination *examination, Finding finding)
{
    enum { CRITICAL_TIMES = 10 };
    finding.is_critical |= finding.times_threshold >= CRITICAL_TIMES;
    finding.resource = examined_window(examination, 0)->resource;
    g_array_append_val(examination->found, finding);
}
