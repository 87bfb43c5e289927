/* governor.h: keeps the cost of profiling one JVM within its budget. Each level of a knob doubles an interval, and
 * so halves what that knob costs; the weights of the samples follow. It is a pure function of its last state and the
 * measured cost, and allocates nothing. */
#pragma once

#include "config/events.h"

/* A knob is an interval, and has the number of the first event that uses it. */
typedef enum {
    KNOB_CPU = EVENT_CPU,
    KNOB_WALL = EVENT_WALL,
    KNOB_ALLOC = EVENT_ALLOC,
    KNOB_LOCK = EVENT_MONITOR,
    KNOB_WAIT_STRIDE = EVENT_LIMIT, /* the share of the time in which waits are timed at all */
    KNOB_LIMIT,
    NO_KNOB = KNOB_LIMIT,
} Knob;

_Static_assert(NO_KNOB < 32, "sets of knobs have a bit for each");

/* Nanoseconds since the last measurement. */
typedef struct {
    int64_t elapsed, allowed;
    int64_t tick_interval;         /* of wall samples */
    int64_t spent[KNOB_LIMIT + 1]; /* the last is what no knob changes */
    uint32_t held;                 /* a bit for each knob whose rate somebody has asked for; its cost is theirs */
} MeasuredCost;

/* Starts as all zeros. */
typedef struct {
    uint8_t levels[KNOB_LIMIT];
    double rates[KNOB_LIMIT + 1]; /* smoothed, in cores */
    double debt;                  /* seconds' worth of the budget */
    bool retiming;                /* the next measurement includes the one-off cost of setting all timers */
    double cpu_rest;              /* seconds until the CPU knob may be turned back */
} Governor;

Knob knob_of_event(Event event);
void governor_settle(Governor *governor, const MeasuredCost *cost);
