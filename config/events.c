#include "config/events.h"

#include <glib.h>
#include <linux/perf_event.h>
#include <string.h>

/* What the kernel spends on a signal, in nanoseconds. `./run bench prices` measures it. */
enum { SIGNAL_COST = 8000 };

/* clang-format off */
#define WAITS \
    .name = "lock", .title = "Lock waits", .kind = EVENT_COUNTED, .by_default = true, .count = "contentions", \
    .weight = { "delay", "nanoseconds" }, .period = { "contentions", "count" }, .is_wait = true

#define PERF(number, name_, type, config, usual_) \
    { .key = (name_), .name = (name_), .title = (name_), .kind = EVENT_PERIODIC, \
      .source = SOURCE_FIRST_COUNTER + (number), .count = "samples", .weight = { "events", "count" }, \
      .period = { "events", "count" }, \
      .interval = { "perf.period", "0", "0", "1000000000000", "perf events between samples; 0 suits each event", \
                    (usual_) }, \
      .unseen_cost = SIGNAL_COST, .profile = { (name_), .description = "a perf event" }, .jfr = JFR_AS_EXECUTION, \
      .pyroscope = (name_), .is_perf = true, .perf = { (type), (config) } }

/* Blocks of memory as they are taken, and those of them that are still held. */
#define BLOCKS(name_, title_, source_, by_default_, jfr_, description_) \
    { .key = name_ "_taken", .kind = EVENT_COUNTED, .source = (source_), .count = "alloc_objects", \
      .weight = { "alloc_space", "bytes" }, .period = { (name_), "bytes" }, .jfr = (jfr_), \
      .interval = { name_ ".interval", "256KiB", "1KiB", "1GiB", "bytes between samples of " name_ } }, \
    { .key = (name_), .name = (name_), .title = (title_), .kind = EVENT_SNAPSHOT, .source = (source_), \
      .by_default = (by_default_), .count = "inuse_objects", .weight = { "inuse_space", "bytes" }, \
      .period = { (name_), "bytes" }, .survivors_of = name_ "_taken", .interval = { name_ ".interval" }, \
      .profile = { (name_), .description = (description_) }, .jfr = (jfr_), .pyroscope = (name_) }

const EventType event_types[EVENT_LIMIT] = {
    [EVENT_CPU] = {
        .key = "cpu", .name = "cpu", .title = "CPU", .kind = EVENT_PERIODIC, .source = SOURCE_CPU, .by_default = true,
        .count = "samples", .weight = { "cpu", "nanoseconds" }, .period = { "cpu", "nanoseconds" },
        .interval = { "cpu.interval", "10ms", "1ms", "10s", "CPU time between samples" }, .unseen_cost = SIGNAL_COST,
        .profile = { "profile", "cpu", "where CPU time goes" }, .jfr = JFR_AS_EXECUTION, .pyroscope = "process_cpu",
    },
    [EVENT_WALL] = {
        .key = "wall", .name = "wall", .title = "Wall time", .kind = EVENT_PERIODIC, .source = SOURCE_WALL,
        .by_default = true, .count = "samples", .weight = { "wall", "nanoseconds" }, .period = { "wall", "nanoseconds" },
        .interval = { "wall.interval", "100ms", "1ms", "60s", "time between looks at all threads" },
        .profile = { "wall", .description = "where threads spend their time, running or not" },
        .jfr = JFR_AS_WALL, .pyroscope = "wall",
    },
    [EVENT_ALLOC] = {
        .key = "alloc", .name = "alloc", .title = "Allocation", .kind = EVENT_COUNTED, .source = SOURCE_ALLOC,
        .by_default = true, .count = "alloc_objects", .weight = { "alloc_space", "bytes" }, .period = { "space", "bytes" },
        .interval = { "alloc.interval", "512KiB", "1KiB", "1GiB", "allocated bytes between samples" }, .unseen_cost = 3000,
        .profile = { "allocs", .description = "what allocates" }, .jfr = JFR_AS_ALLOCATION, .pyroscope = "memory",
    },
    [EVENT_MONITOR] = {
        .key = "monitor", .source = SOURCE_MONITOR, WAITS,
        .interval = { "lock.interval", "1ms", "1us", "60s", "waiting time between samples" },
        .profile = { "mutex", .description = "waits for monitors" }, .joint_description = "waits for locks of both kinds",
        .jfr = JFR_AS_MONITOR_ENTER, .pyroscope = "mutex",
    },
    [EVENT_PARK] = {
        .key = "park", .source = SOURCE_PARK, WAITS, .interval = { "lock.interval" },
        .profile = { "block", .description = "waits for java.util.concurrent locks" },
        .jfr = JFR_AS_PARK, .pyroscope = "block",
    },
    [EVENT_LIVE] = {
        .key = "live", .name = "live", .title = "Live heap", .kind = EVENT_SNAPSHOT, .source = SOURCE_LIVE,
        .by_default = true, .count = "inuse_objects", .weight = { "inuse_space", "bytes" }, .period = { "space", "bytes" },
        .survivors_of = "alloc", .interval = { "alloc.interval" },
        .profile = { "heap", .description = "what allocated the objects that are still alive" }, .jfr = JFR_AS_LIVE_OBJECT,
    },
    [EVENT_THREADS] = {
        .key = "threads", .kind = EVENT_SNAPSHOT, .source = SOURCE_WALL, .count = "goroutine",
        .period = { "goroutine", "count" }, .shows_count = true,
        .profile = { "goroutine", "threads", "every thread's stack now" }, .pyroscope = "goroutine",
    },
    [EVENT_CALLS] = {
        .key = "calls", .kind = EVENT_COUNTED, .source = SOURCE_CALLS, .count = "calls",
        .weight = { "time", "nanoseconds" }, .period = { "calls", "count" }, .shows_count = true,
        .profile = { "calls", .description = "what calls the methods that a collection probes" }, .pyroscope = "calls",
    },
    /* Its samples count the requests that have ended; see model/request_counts.h. */
    [EVENT_SPANS] = {
        .key = "spans", .kind = EVENT_COUNTED, .source = SOURCE_SPANS, .weight = { "duration", "nanoseconds" },
        .interval = { "spans.interval", "10ms", "1ms", "60s", "time between looks at the threads of a slow request" },
    },
    [EVENT_HOLDERS] = {
        .key = "holders", .name = "holders", .title = "Lock holders", .kind = EVENT_COUNTED, .source = SOURCE_HOLDERS,
        .comes_with = "lock", .count = "contentions", .weight = { "delay", "nanoseconds" },
        .period = { "holders", "nanoseconds" },
        .interval = { "holders.interval", "100ms", "1ms", "2s", "time between looks at the locks while threads wait" },
        .profile = { "holders", .description = "what holds the locks that other threads wait for" },
        .pyroscope = "holders",
    },
    [EVENT_EXCEPTIONS] = {
        .key = "exceptions", .name = "exceptions", .title = "Exceptions", .kind = EVENT_COUNTED,
        .source = SOURCE_EXCEPTIONS, .by_default = true, .count = "exceptions", .weight = { NULL, "count" },
        .period = { "exceptions", "count" }, .shows_count = true,
        .interval = { "exceptions.interval", "1", "1", "1000000", "exceptions between samples" },
        .profile = { "exceptions", .description = "where exceptions are made" }, .pyroscope = "exceptions",
    },
    BLOCKS("offheap", "Off-heap memory", SOURCE_OFFHEAP, true, JFR_AS_OTHER,
           "what holds direct buffers and other memory from Unsafe"),
    BLOCKS("nativemem", "Native memory", SOURCE_NATIVEMEM, false, JFR_AS_MALLOC, "what holds memory from malloc"),
    {
        .key = "nativelock", .name = "nativelock", .title = "Native lock waits", .kind = EVENT_COUNTED,
        .source = SOURCE_NATIVELOCK, .count = "contentions", .weight = { "delay", "nanoseconds" },
        .period = { "nativelock", "nanoseconds" },
        .interval = { "nativelock.interval", "1ms", "1us", "60s", "waiting time between samples of nativelock" },
        .profile = { "nativelock", .description = "waits for pthread mutexes and read-write locks" },
        .jfr = JFR_AS_NATIVE_LOCK, .pyroscope = "nativelock",
    },
    PERF(0, "page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, 100),
    PERF(1, "major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ, 1),
    PERF(2, "context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, 10),
    PERF(3, "cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, 30000000),
    PERF(4, "instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, 30000000),
    PERF(5, "cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, 1000000),
    PERF(6, "cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, 100000),
    PERF(7, "branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, 100000),
};
/* clang-format on */

typedef struct {
    NamedEvent named[EVENT_LIMIT + 1];
    const char *names[EVENT_LIMIT + 1];
    Event by_source[SOURCE_LIMIT], with_setting[EVENT_LIMIT], survivors[EVENT_LIMIT];
} Index;

static void *make_index(G_GNUC_UNUSED void *unused)
{
    static Index index;
    for (int source = 0; source < SOURCE_LIMIT; source++)
        index.by_source[source] = NO_EVENT;
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        const EventType *type = &event_types[event];
        Event first = 0;
        while (g_strcmp0(event_types[first].interval.key, type->interval.key) != 0)
            first++;
        index.with_setting[event] = type->interval.key ? first : NO_EVENT;
        index.survivors[event] = 0;
        while (index.survivors[event] < EVENT_LIMIT &&
               !(type->key && g_strcmp0(event_types[index.survivors[event]].survivors_of, type->key) == 0))
            index.survivors[event]++;
        if (type->key && index.by_source[type->source] == NO_EVENT)
            index.by_source[type->source] = event;
        if (!type->name)
            continue;
        NamedEvent *named = index.named;
        while (named->name && strcmp(named->name, type->name) != 0)
            named++;
        *named = (NamedEvent){ type->name, named->events | EVENT_BIT(event), named->name ? named->first : event };
        index.names[named - index.named] = type->name;
    }
    return &index;
}

static const Index *get_index(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, make_index, NULL);
}

const NamedEvent *named_events(void)
{
    return get_index()->named;
}

const char *const *event_names(void)
{
    return get_index()->names;
}

const NamedEvent *named_event_find(const char *name)
{
    for (const NamedEvent *named = named_events(); named->name; named++)
        if (g_ascii_strcasecmp(named->name, name) == 0)
            return named;
    return NULL;
}

Event event_find(const char *key)
{
    Event event = 0;
    while (event < EVENT_LIMIT && g_strcmp0(event_types[event].key, key) != 0)
        event++;
    return event;
}

Event event_of_source(uint32_t source)
{
    return source < SOURCE_LIMIT ? get_index()->by_source[source] : NO_EVENT;
}

Event event_with_setting_of(Event event)
{
    return get_index()->with_setting[event];
}

Event event_survivors(Event sampled)
{
    return get_index()->survivors[sampled];
}

EventSet events_with_implied(EventSet events)
{
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        const EventType *type = &event_types[event];
        if ((!type->name && event_survivors(event) != NO_EVENT && events_hold(events, event_survivors(event))) ||
            (type->comes_with && (events & named_event_find(type->comes_with)->events)))
            events |= EVENT_BIT(event);
    }
    return events;
}

EventSet events_where(bool (*holds)(Event))
{
    EventSet events = 0;
    for (Event event = 0; event < EVENT_LIMIT && event_types[event].key; event++)
        events |= (EventSet)holds(event) << event;
    return events;
}
