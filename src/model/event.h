/* event.h: what can be sampled. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { EVENT_COUNTER_LIMIT = 8 };

typedef enum {
    EVENT_CPU,
    EVENT_WALL,
    EVENT_ALLOC,
    EVENT_MONITOR, /* users know this and the next as one event, lock */
    EVENT_PARK,
    EVENT_LIVE,
    EVENT_THREADS,
    EVENT_FIRST_COUNTER,                                     /* perf events; those of the settings come first */
    EVENT_CALLS = EVENT_FIRST_COUNTER + EVENT_COUNTER_LIMIT, /* of probed methods */
    EVENT_LIMIT,
} Event;

typedef uint32_t EventSet;
#define EVENT_BIT(event) ((EventSet)1 << (event))
#define EVENTS_LOCK (EVENT_BIT(EVENT_MONITOR) | EVENT_BIT(EVENT_PARK))
#define EVENTS_COUNTERS (EVENT_BIT(EVENT_CALLS) - EVENT_BIT(EVENT_FIRST_COUNTER))
/* Those whose count is the weight over the period. The others count objects, waits or calls. */
#define EVENTS_PERIODIC (EVENT_BIT(EVENT_CPU) | EVENT_BIT(EVENT_WALL) | EVENTS_COUNTERS)
/* Snapshots describe a entry. They are never summed or scaled. */
#define EVENTS_SNAPSHOT (EVENT_BIT(EVENT_LIVE) | EVENT_BIT(EVENT_THREADS))
/* Those with totals since attach. */
#define EVENTS_CUMULATIVE (EVENT_BIT(EVENT_ALLOC) | EVENTS_LOCK)

static inline bool events_hold(EventSet events, Event event)
{
    return events >> event & 1;
}

/* An event as users name it. */
typedef struct {
    const char *name;
    EventSet events;
} NamedEvent;

typedef enum { THREAD_STATE_NONE, THREAD_RUNNABLE, THREAD_NATIVE, THREAD_BLOCKED, THREAD_WAITING } ThreadState;

static inline const char *thread_state_name(ThreadState state)
{
    static const char *const names[] = { "", "runnable", "native", "blocked", "waiting" };
    return names[state];
}
