#include "model/profile_type.h"

#include <string.h>

#define COUNT(type, events) \
    { \
        { type, "count" }, events, false \
    }
#define WEIGHT(type, unit, events) \
    { \
        { type, unit }, events, true \
    }
#define TIME(type, event) \
    { \
        COUNT("samples", EVENT_BIT(event)), WEIGHT(type, "nanoseconds", EVENT_BIT(event)) \
    }
#define MEMORY(prefix, event) \
    COUNT(prefix "_objects", EVENT_BIT(event)), WEIGHT(prefix "_space", "bytes", EVENT_BIT(event))
#define HEAP \
    { \
        MEMORY("alloc", EVENT_ALLOC), MEMORY("inuse", EVENT_LIVE) \
    }
#define WAITS(events) \
    { COUNT("contentions", events), WEIGHT("delay", "nanoseconds", events) }, 2, 1, \
    { \
        "contentions", "count" \
    }

const ProfileType profile_types[] = {
    { "profile", "cpu", "where CPU time goes", TIME("cpu", EVENT_CPU), 2, 1, { "cpu", "nanoseconds" } },
    { "wall",
      NULL,
      "where threads spend their time, running or not",
      TIME("wall", EVENT_WALL),
      2,
      1,
      { "wall", "nanoseconds" } },
    { "allocs", NULL, "what allocates", HEAP, 4, 1, { "space", "bytes" } },
    { "heap", NULL, "what allocated the objects that are still alive", HEAP, 4, 3, { "space", "bytes" } },
    { "mutex", NULL, "waits for monitors", WAITS(EVENT_BIT(EVENT_MONITOR)) },
    { "block", NULL, "waits for java.util.concurrent locks", WAITS(EVENT_BIT(EVENT_PARK)) },
    { "lock", NULL, "waits for locks of both kinds", WAITS(EVENTS_LOCK) },
    { "goroutine",
      "threads",
      "every thread's stack now",
      { COUNT("goroutine", EVENT_BIT(EVENT_THREADS)) },
      1,
      0,
      { "goroutine", "count" } },
    { "calls",
      NULL,
      "what calls the methods that a collection probes",
      { COUNT("calls", EVENT_BIT(EVENT_CALLS)), WEIGHT("time", "nanoseconds", EVENT_BIT(EVENT_CALLS)) },
      2,
      0,
      { "calls", "count" } },
    { 0 },
};

const ProfileType *profile_type_find(const GArray *types, const char *name)
{
    for (guint i = 0; i < types->len; i++) {
        const ProfileType *type = &g_array_index(types, ProfileType, i);
        if (strcmp(type->name, name) == 0 || (type->alias && strcmp(type->alias, name) == 0))
            return type;
    }
    return NULL;
}

ProfileType profile_type_of_counter(const char *name, Event event)
{
    return (ProfileType){
        .name = name,
        .description = "a perf event",
        .columns = { COUNT("samples", EVENT_BIT(event)), WEIGHT("events", "count", EVENT_BIT(event)) },
        .column_count = 2,
        .default_column = 1,
        .period = { "events", "count" },
    };
}

EventSet profile_type_events(const ProfileType *type)
{
    EventSet events = 0;
    for (int i = 0; i < type->column_count; i++)
        events |= type->columns[i].events;
    return events;
}

const char *profile_type_interval_unit(const ProfileType *type)
{
    EventSet events = type->columns[0].events;
    return events & (EVENT_BIT(EVENT_THREADS) | EVENT_BIT(EVENT_CALLS)) ? NULL : type->columns[1].value.unit;
}
