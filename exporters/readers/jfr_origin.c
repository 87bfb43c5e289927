#include "exporters/readers/jfr_origin.h"

#include "base/clock.h"
#include "base/units.h"

#include <string.h>

/* What an interval of 0 means to async-profiler. */
#define THEIR_CPU_INTERVAL (10 * MILLISECOND)
#define THEIR_WALL_INTERVAL (50 * MILLISECOND)
enum { THEIR_ALLOC_INTERVAL = (512 << 10) - 1 };

static void read_description(JfrOrigin *origin, JfrChunk *chunk, JfrValue description)
{
    g_autofree char *key = jfr_text(chunk, description, "event");
    origin->event = event_find(key);
    origin->sampled = jfr_number(chunk, description, "sampledTime");
    if (origin->event != NO_EVENT && event_is_periodic(origin->event))
        origin->intervals[origin->event] = jfr_number(chunk, description, "period");
}

static void read_jdk_setting(JfrOrigin *origin, JfrChunk *chunk, JfrValue setting, const char *name, const char *value)
{
    int64_t time;
    bool is_period = strcmp(name, "period") == 0;
    if ((!is_period && strcmp(name, "threshold") != 0) || !units_parse_duration(value, &time, NULL))
        return;
    const JfrClass *subject = jfr_class_with_id(chunk, jfr_number(chunk, setting, "id"));
    if (is_period && jfr_class_is(subject, "jdk.ExecutionSample"))
        origin->intervals[EVENT_CPU] = time;
    if (!is_period && (jfr_class_is(subject, "jdk.JavaMonitorEnter") || jfr_class_is(subject, "jdk.ThreadPark")))
        origin->shortest_wait = MAX(origin->shortest_wait, time);
}

static void read_their_setting(JfrOrigin *origin, const char *name, const char *value, int64_t *interval)
{
    static const char *const events[] = { "wall", "alloc", "lock", "nativemem", "nativelock", NULL };
    int64_t number = g_ascii_strtoll(value, NULL, 10);
    origin->has_wall_beside |= strcmp(name, "wall") == 0;
    if (strcmp(name, "event") == 0)
        g_strlcpy(origin->event_name, value, sizeof origin->event_name);
    else if (strcmp(name, "interval") == 0)
        *interval = number;
    else if (g_strv_contains(events, name))
        origin->intervals[named_event_find(name)->first] = number;
}

static void settle_their_settings(JfrOrigin *origin, int64_t interval)
{
    static const char *const cpu_engines[] = { "", "cpu", "cpu-clock", "ctimer", "itimer", NULL };
    const NamedEvent *named = named_event_find(origin->event_name);
    int64_t *intervals = origin->intervals;
    origin->event = g_strv_contains(cpu_engines, origin->event_name)                      ? EVENT_CPU
                    : named && event_is_periodic(named->first)                            ? named->first
                    : strchr(origin->event_name, '.') && !strchr(origin->event_name, ':') ? EVENT_CALLS
                                                                                          : NO_EVENT;
    if (origin->event != NO_EVENT && !intervals[origin->event])
        intervals[origin->event] = interval;
    if (!intervals[EVENT_CPU] && *origin->event_name)
        intervals[EVENT_CPU] = THEIR_CPU_INTERVAL;
    intervals[EVENT_WALL] = intervals[EVENT_WALL] ? intervals[EVENT_WALL] : THEIR_WALL_INTERVAL;
    intervals[EVENT_LIVE] = intervals[EVENT_ALLOC] ? intervals[EVENT_ALLOC] : THEIR_ALLOC_INTERVAL;
    intervals[EVENT_PARK] = intervals[EVENT_MONITOR];
    intervals[event_find("nativemem_taken")] = intervals[event_find("nativemem")];
}

JfrOrigin jfr_origin_of(JfrChunk *chunk)
{
    Recorder recorder = jfr_class_named(chunk, "sidelight.Sample") ? BY_SIDELIGHT
                        : jfr_class_named(chunk, "profiler.Log")   ? BY_ASYNC_PROFILER
                                                                   : BY_JDK;
    JfrOrigin origin = { recorder, recorder == BY_JDK ? EVENT_CPU : NO_EVENT, .sampled = jfr_header(chunk)->duration };
    const JfrClass *says = jfr_class_named(chunk, recorder == BY_SIDELIGHT ? "sidelight.Profile" : "jdk.ActiveSetting");
    int64_t interval = 0;
    size_t offset = 0;
    for (JfrValue event; jfr_next_event(chunk, &offset, &event);) {
        if (event.class != says)
            continue;
        g_autofree char *name = jfr_text(chunk, event, "name");
        g_autofree char *value = jfr_text(chunk, event, "value");
        if (recorder == BY_SIDELIGHT)
            read_description(&origin, chunk, event);
        else if (recorder == BY_JDK)
            read_jdk_setting(&origin, chunk, event, name, value);
        else
            read_their_setting(&origin, name, value, &interval);
    }
    if (recorder == BY_ASYNC_PROFILER)
        settle_their_settings(&origin, interval);
    for (Event event = 0; event < EVENT_LIMIT; event++)
        origin.intervals[event] = MAX(origin.intervals[event], 0);
    return origin;
}
