#include "session/event_plan.h"

#include "model/profile_type.h"

#include <errno.h>

G_STATIC_ASSERT((int)EVENT_COUNTER_LIMIT == (int)COUNTER_LIMIT && (int)CHOSEN_COUNTER_LIMIT == (int)FIRST_COUNTERS);
G_STATIC_ASSERT((int)EVENT_LIVE == (int)SOURCE_LIVE && (int)EVENT_CALLS == (int)SOURCE_CALLS &&
                (int)EVENT_FIRST_COUNTER == (int)SOURCE_FIRST_COUNTER);

EventPlan event_plan_create(const Settings *settings)
{
    static const EventSet usual[CHOICE_FIRST_COUNTER] = {
        EVENT_BIT(EVENT_CPU), EVENT_BIT(EVENT_WALL), EVENT_BIT(EVENT_ALLOC), EVENTS_LOCK, EVENT_BIT(EVENT_LIVE),
    };
    EventPlan plan = {
        .periods = { settings->cpu_interval, settings->wall_interval, settings->alloc_interval, settings->lock_interval,
                     settings->lock_interval, settings->alloc_interval, 1 },
        .perf_clock = settings->cpu_engine == ENGINE_PERF,
    };
    for (; plan.listed_count < CHOICE_FIRST_COUNTER; plan.listed_count++) {
        int choice = plan.listed_count;
        plan.named[choice] = (NamedEvent){ event_choices[choice], usual[choice] };
        plan.chosen |= choice_is_set(settings->events, choice) ? usual[choice] : 0;
    }
    /* The chosen counters come first, since the first agents take only four. */
    for (int choice = CHOICE_FIRST_COUNTER, last = NAMED_EVENT_LIMIT; event_choices[choice]; choice++) {
        bool chosen = choice_is_set(settings->events, choice);
        int place = chosen ? plan.listed_count++ : --last, counter = place - CHOICE_FIRST_COUNTER;
        const CounterChoice *known = &counter_choices[choice - CHOICE_FIRST_COUNTER];
        plan.named[place] = (NamedEvent){ event_choices[choice], EVENT_BIT(EVENT_FIRST_COUNTER + counter) };
        plan.chosen |= chosen ? plan.named[place].events : 0;
        plan.counters[counter] = (PerfCounter){ known->type, known->config };
        plan.periods[EVENT_FIRST_COUNTER + counter] = settings->perf_period ? settings->perf_period : known->period;
    }
    return plan;
}

GArray *event_plan_profile_types(const EventPlan *plan)
{
    GArray *types = g_array_new(FALSE, FALSE, sizeof(ProfileType));
    for (const ProfileType *type = profile_types; type->name; type++)
        g_array_append_vals(types, type, 1);
    for (int i = CHOICE_FIRST_COUNTER; i < NAMED_EVENT_LIMIT; i++) {
        ProfileType type =
            profile_type_of_counter(plan->named[i].name, (Event)(EVENT_FIRST_COUNTER + i - CHOICE_FIRST_COUNTER));
        g_array_append_val(types, type);
    }
    return types;
}

EventSet event_plan_for_window(const EventPlan *plan, bool rotate, uint64_t number)
{
    EventSet live = plan->chosen & EVENT_BIT(EVENT_LIVE), turns[NAMED_EVENT_LIMIT];
    uint64_t turn_count = 0;
    for (int i = 0; i < plan->listed_count; i++)
        if (plan->named[i].events & plan->chosen & ~live)
            turns[turn_count++] = plan->named[i].events;
    return rotate && turn_count > 0 ? turns[number % turn_count] | live : plan->chosen;
}

void event_plan_configure(const EventPlan *plan, EventSet events, const int64_t periods[EVENT_LIMIT],
                          Configure *configure)
{
    configure->sources = events & ~EVENT_BIT(EVENT_THREADS);
    /* A thread in Java code gets its stack from its CPU samples. */
    if (events & (EVENT_BIT(EVENT_WALL) | EVENT_BIT(EVENT_THREADS)))
        configure->sources |= 1U << SOURCE_CPU;
    if (plan->perf_clock && events_hold(events, EVENT_CPU))
        configure->sources |= 1U << SOURCE_PERF_CLOCK;
    for (Event event = 0; event < EVENT_LIMIT; event++)
        configure->intervals[event] = (uint64_t)periods[event];
    for (int i = 0; i < COUNTER_LIMIT; i++)
        *(i < FIRST_COUNTERS ? &configure->counters[i] : &configure->more_counters[i - FIRST_COUNTERS]) =
            plan->counters[i];
}

const NamedEvent *event_plan_find(const EventPlan *plan, const char *name)
{
    for (int i = 0; i < NAMED_EVENT_LIMIT; i++)
        if (g_ascii_strcasecmp(plan->named[i].name, name) == 0)
            return &plan->named[i];
    return NULL;
}

bool event_of_source(uint32_t source, Event *event)
{
    *event = (Event)source;
    return source < EVENT_LIMIT && !events_hold(EVENTS_SNAPSHOT, *event);
}

Source source_of_event(Event event)
{
    return event == EVENT_THREADS ? SOURCE_WALL : (Source)event;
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
    case SOURCE_STATE_UNSUPPORTED:
        return g_strdup(allocation ? "this JVM cannot sample allocations; that needs JDK 11 or later"
                                   : "this JVM does not support it");
    case SOURCE_STATE_TAKEN:
        return g_strdup(allocation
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
