/* events.h: what can be sampled, as one table. Settings, options, routes, metrics, formats and the page are made from
 * it, so it lies beside the settings, below all of those. Threads: any; it never changes. */
#pragma once
#include "agent/protocol.h"

#include <stdbool.h>
#include <stdint.h>

/* An event is the position of its row. Only those that code treats in a way of their own need a name here. */
typedef enum {
    EVENT_CPU,
    EVENT_WALL,
    EVENT_ALLOC,
    EVENT_MONITOR,
    EVENT_PARK,
    EVENT_LIVE,
    EVENT_THREADS,
    EVENT_CALLS,
    EVENT_SPANS,
    EVENT_HOLDERS,
    EVENT_EXCEPTIONS,
    EVENT_LIMIT = 30,
    NO_EVENT = EVENT_LIMIT,
} Event;

typedef uint32_t EventSet;
#define EVENT_BIT(event) ((EventSet)1 << (event))

typedef enum {
    EVENT_PERIODIC = 1, /* a sample stands for one interval, so its count is its weight over the interval */
    EVENT_COUNTED,      /* a sample stands for some objects, waits or calls, and has their count */
    EVENT_SNAPSHOT,     /* it describes a moment, and is never summed or scaled */
} EventKind;

typedef enum {
    JFR_AS_OTHER,
    JFR_AS_EXECUTION,
    JFR_AS_WALL,
    JFR_AS_ALLOCATION,
    JFR_AS_LIVE_OBJECT,
    JFR_AS_MALLOC,
    JFR_AS_MONITOR_ENTER,
    JFR_AS_PARK,
    JFR_AS_NATIVE_LOCK,
} JfrEventKind;

typedef struct {
    const char *type, *unit;
} ValueType;

/* The setting that gives an event's interval, in the unit of its weight. */
typedef struct {
    const char *key;
    const char *initial, *lowest, *highest, *help; /* only in the first row that has the key */
    int64_t usual;                                 /* if not 0, the event's own interval while the setting is 0 */
} IntervalSetting;

typedef struct {
    const char *name, *alias, *description;
} ProfileName;

typedef struct {
    const char *key;   /* never changes, since stored windows have it */
    const char *name;  /* in the events setting, or NULL. Rows that share it are one event to users */
    const char *title; /* on the page */
    EventKind kind;
    Source source;

    const char *count; /* the sample type of its count */
    ValueType weight;  /* a type of NULL if it has only a count, which is its weight too */
    ValueType period;
    const char *comes_with;   /* the name of an event that switches it on too, or NULL */
    const char *survivors_of; /* for a snapshot of sampled objects: the key of the event that sampled them */

    /* Events that share a setting share one interval, which the governor may lengthen. Perf events have one each. */
    IntervalSetting interval;
    int64_t unseen_cost; /* for the governor: the nanoseconds of a sample that the agent cannot time */

    ProfileName profile;           /* with no name, it has none */
    const char *joint_description; /* of the profile that adds up all rows of its name */
    const char *pyroscope;         /* the name under which its profile is pushed there, or NULL */

    PerfCounter perf;
    JfrEventKind jfr;
    bool by_default;
    bool shows_count; /* by default, in place of the weight */
    bool is_wait;     /* its weight is the length of a wait, of which there are histograms */
    bool is_perf;
} EventType;

extern const EventType event_types[EVENT_LIMIT]; /* the last rows are empty */

/* An event as users name it. */
typedef struct {
    const char *name;
    EventSet events;
    Event first;
} NamedEvent;

const NamedEvent *named_events(void);                 /* ends with a row that has no name */
const char *const *event_names(void);                 /* of those, in order; ends with NULL */
const NamedEvent *named_event_find(const char *name); /* in any letter case; or NULL */
Event event_find(const char *key);                    /* or NO_EVENT */
Event event_of_source(uint32_t source);               /* the first that has it, or NO_EVENT */
/* The first row that has the same interval setting, or NO_EVENT if it has none. */
Event event_with_setting_of(Event event);
Event event_survivors(Event sampled); /* the snapshot of what it has sampled, or NO_EVENT */
/* Adds those that come with them. An event that users cannot name comes with the snapshot of its survivors. */
EventSet events_with_implied(EventSet events);
EventSet events_where(bool (*holds)(Event));

static inline bool events_hold(EventSet events, Event event)
{
    return events >> event & 1;
}

static inline bool event_is_periodic(Event event)
{
    return event_types[event].kind == EVENT_PERIODIC;
}

static inline bool event_is_snapshot(Event event)
{
    return event_types[event].kind == EVENT_SNAPSHOT;
}

static inline bool event_is_wait(Event event)
{
    return event_types[event].is_wait;
}

static inline bool event_is_perf(Event event)
{
    return event_types[event].is_perf;
}

/* Whether it is also summed up since the attach. */
static inline bool event_has_totals(Event event)
{
    return event_types[event].kind == EVENT_COUNTED && (event_types[event].name || event_survivors(event) != NO_EVENT);
}
