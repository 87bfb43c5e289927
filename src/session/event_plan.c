#include "session/event_plan.h"

#include <errno.h>

EventPlan event_plan_create(const Settings *settings)
{
    EventPlan plan = { .chosen = settings_events(settings),
                       .perf_clock = settings->cpu_engine == ENGINE_PERF,
                       .user_clock = settings->cpu_engine == ENGINE_AUTO };
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        plan.periods[event] = settings_interval(settings, event);
        plan.listed |= event_types[event].name && !event_is_perf(event) ? EVENT_BIT(event) : plan.chosen;
    }
    return plan;
}

EventSet event_plan_for_window(const EventPlan *plan, bool rotate, uint64_t number)
{
    EventSet constant = plan->chosen & events_with_implied(events_where(event_is_snapshot) | EVENT_BIT(EVENT_SPANS) |
                                                           EVENT_BIT(EVENT_HOLDERS)),
             turns[EVENT_LIMIT];
    uint64_t turn_count = 0;
    for (const NamedEvent *named = named_events(); named->name; named++)
        if (named->events & plan->chosen & ~constant)
            turns[turn_count++] = named->events;
    return rotate && turn_count > 0 ? turns[number % turn_count] | constant : plan->chosen;
}

void event_plan_configure(const EventPlan *plan, EventSet events, const int64_t periods[EVENT_LIMIT],
                          Configure *configure)
{
    SourceSettings *sources = configure->sources;
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        const EventType *type = &event_types[event];
        if (event_of_source(type->source) == event)
            sources[type->source] =
                (SourceSettings){ (uint64_t)periods[event], type->perf, events_hold(events, event) };
    }
    /* A thread in Java code gets its stack from its CPU samples. */
    sources[SOURCE_CPU].on |=
        (events & (EVENT_BIT(EVENT_WALL) | EVENT_BIT(EVENT_THREADS) | EVENT_BIT(EVENT_HOLDERS))) != 0;
    sources[SOURCE_USER_CLOCK].on = plan->user_clock && sources[SOURCE_CPU].on;
    sources[SOURCE_PERF_CLOCK].on = plan->perf_clock && events_hold(events, EVENT_CPU);
}

static const char *perf_refusal(uint32_t error_number)
{
    switch (error_number) {
    case EACCES:
        return "the sysctl kernel.perf_event_paranoid is in the way; set it to 1 or less, or give the JVM CAP_PERFMON";
    case EPERM:
    case ENOSYS:
        return "perf_event_open is blocked; allow it in the seccomp profile of the JVM's container";
    case ENOMEM:
        return "some threads are not counted; raise the sysctl kernel.perf_event_mlock_kb, or the JVM's RLIMIT_MEMLOCK";
    case ENOENT:
    case ENODEV:
    case EOPNOTSUPP:
        return "this CPU or virtual machine has no such counter";
    default:
        return NULL;
    }
}

char *source_problem(Source source, uint32_t state)
{
    bool allocation = source == SOURCE_ALLOC || source == SOURCE_LIVE;
    switch (state) {
    case SOURCE_STATE_OFF:
    case SOURCE_STATE_ON:
        return NULL;
    case SOURCE_STATE_ESTIMATED:
        return g_strdup("timing monitors would slow the many new virtual threads of this JDK, so for now their waits "
                        "are estimated from wall samples, and are not counted; JDK 25 has no such cost");
    case SOURCE_STATE_SUSPENDED:
        return g_strdup("it would slow the many new virtual threads of this JDK; it starts afresh a minute after they "
                        "have become fewer than 1,000 a second, and JDK 25 has no such cost");
    case SOURCE_STATE_UNSUPPORTED:
        return g_strdup(source == SOURCE_ALLOC  ? "on JDK 8, and on JDK 21 with many new virtual threads, it needs a "
                                                  "libjvm.so that has its symbols, as Temurin's does"
                        : source == SOURCE_LIVE ? "this JVM cannot follow objects; that needs JDK 11 or later"
                                                : "this JVM does not support it");
    case SOURCE_STATE_TAKEN:
        return g_strdup(source == SOURCE_OFFHEAP      ? "another agent has wrapped Unsafe's methods for memory"
                        : source == SOURCE_EXCEPTIONS ? "another agent has wrapped Throwable.fillInStackTrace"
                        : allocation
                            ? "another agent holds the JVM's allocation sampler; it comes back when that agent lets go"
                            : "another agent has wrapped Unsafe.park, so java.util.concurrent locks are not timed");
    case SOURCE_STATE_NO_SIGNAL:
        return g_strdup(source == SOURCE_CPU ? "the application handles every real-time signal"
                                             : "the application handles SIGTRAP, which perf events need");
    case SOURCE_STATE_OLD_KERNEL:
        return g_strdup("perf events need Linux 6.1 or later; before that their signals wake blocked threads");
    default: {
        uint32_t error_number = (state - SOURCE_STATE_ERRNO) % 256;
        const char *known = perf_refusal(error_number);
        return known ? g_strdup(known) : g_strdup_printf("the kernel refused: %s", g_strerror((int)error_number));
    }
    }
}
