/* event_plan.h: between the events that users name, those of the profile model, and the agent's sources. */
#pragma once
#include "agent/protocol.h"
#include "config/settings.h"
#include "model/event.h"

enum { NAMED_EVENT_LIMIT = CHOICE_FIRST_COUNTER + EVENT_COUNTER_LIMIT };

/* What the settings ask for. All events are named, chosen or not; the usual five and the chosen ones are listed. */
typedef struct {
    NamedEvent named[NAMED_EVENT_LIMIT];
    int listed_count;
    EventSet chosen;
    int64_t periods[EVENT_LIMIT];
    PerfCounter counters[COUNTER_LIMIT];
    bool perf_clock;
} EventPlan;

EventPlan event_plan_create(const Settings *settings);
GArray *event_plan_profile_types(const EventPlan *plan);
/* The events of the window with that number. live is in all of them. */
EventSet event_plan_for_window(const EventPlan *plan, bool rotate, uint64_t number);
/* Fills in the sources, the intervals and the counters. */
void event_plan_configure(const EventPlan *plan, EventSet events, const int64_t periods[EVENT_LIMIT],
                          Configure *configure);
const NamedEvent *event_plan_find(const EventPlan *plan, const char *name); /* or NULL */

bool event_of_source(uint32_t source, Event *event);
Source source_of_event(Event event);
/* Why the agent cannot use a source, and the cure; NULL if nothing is in the way. The caller frees it. */
char *source_problem(Source source, uint32_t state);
