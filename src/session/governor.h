/* governor.h: keeps the cost of profiling one JVM within its budget, over any minute. It is a pure function of its last
 * state and the measured cost, and allocates nothing.
 * Allocations, waits and perf events share what the rest leaves, which gives each a number of samples a second. Wall
 * time gives way a little if that leaves a busy JVM no room, and more when the minute's budget is in danger. CPU time
 * gives way last. The samples' weights follow. */
#pragma once

#include "config/events.h"

/* A knob is an interval, and has the number of the first event that uses it. */
typedef enum {
    KNOB_CPU = EVENT_CPU,
    KNOB_WALL = EVENT_WALL, /* the time between two looks at a thread */
    KNOB_ALLOC = EVENT_ALLOC,
    KNOB_LOCK = EVENT_MONITOR,
    KNOB_SPANS = EVENT_SPANS,
    KNOB_HOLDERS = EVENT_HOLDERS,
    KNOB_EXCEPTIONS = EVENT_EXCEPTIONS,
    KNOB_WAIT_STRIDE = EVENT_LIMIT, /* the share of the time in which waits are timed at all */
    KNOB_LIMIT,
    NO_KNOB = KNOB_LIMIT,
} Knob;

_Static_assert(NO_KNOB < 32, "sets of knobs have a bit for each");

enum { BUDGET_SECONDS = 60 };
/* Beyond this level it is the listing of slow requests that costs, and so fewer count as slow. */
enum { FULLY_LISTED_LEVELS = 4 };

/* Since the last measurement. Times are in nanoseconds. */
typedef struct {
    int64_t elapsed, allowed;
    int64_t spent[KNOB_LIMIT + 1]; /* the last is what no knob changes */
    double samples[KNOB_LIMIT + 1];
    uint32_t held;     /* a bit for each knob whose rate somebody has asked for; its cost is theirs */
    bool is_contended; /* as in the frame buffer's control page */
    bool is_busy;      /* the JVM uses over half a core */
} MeasuredCost;

/* Starts as all zeros. Costs are shares of the budget, and amounts are seconds' worth of it. */
typedef struct {
    double levels[KNOB_LIMIT];       /* an interval is 2 to this power times as long as it was set */
    double demands[KNOB_LIMIT + 1];  /* what each would cost at its set interval, smoothed */
    double sample_rates[KNOB_LIMIT]; /* likewise, a second */
    double pool;                     /* for the knobs other than CPU and wall time */
    double debt;                     /* spent beyond the usual share */
    double minute[BUDGET_SECONDS];   /* spent beyond the reduced share, in each of the last seconds */
    double now, cpu_crowded_at;      /* in seconds of measuring */
    double busy_wall_level, busy_wall_fitted_at;
} Governor;

Knob knob_of_event(Event event);
void governor_settle(Governor *governor, const MeasuredCost *cost);
/* Whether wall or CPU time has had to give way for the minute's budget. */
bool governor_is_strained(const Governor *governor);
