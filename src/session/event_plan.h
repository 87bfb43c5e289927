/* event_plan.h: which events the settings ask for, and what the agent is told for a set of them. Pure functions. A
 * plan never changes, so any thread may read it. */
#pragma once
#include "config/settings.h"

typedef struct {
    EventSet chosen;
    EventSet listed; /* in targets, windows and metrics: all that have a name, but perf events only if chosen */
    int64_t periods[EVENT_LIMIT];
    bool perf_clock, user_clock;
} EventPlan;

EventPlan event_plan_create(const Settings *settings);
/* The events of the window with that number. Snapshots and spans are in all of them. */
EventSet event_plan_for_window(const EventPlan *plan, bool rotate, uint64_t number);
/* Fills in the sources' settings. */
void event_plan_configure(const EventPlan *plan, EventSet events, const int64_t periods[EVENT_LIMIT],
                          Configure *configure);

/* Why the agent cannot use a source, and the cure; NULL if nothing is in the way. The caller frees it. */
char *source_problem(Source source, uint32_t state);
