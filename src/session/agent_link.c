#include "session/agent_link.h"

#include "base/clock.h"
#include "base/log.h"

#include <string.h>

#define LONGEST_SILENCE SECOND
#define RETRY_PERIOD (100 * MILLISECOND)

void agent_link_configure(AgentLink *link, const Configure *wanted)
{
    if (memcmp(wanted, &link->configure, sizeof *wanted) == 0)
        return;
    link->configure = *wanted;
    link->configure.generation++;
    link->unsent = true;
}

void agent_link_keep_alive(AgentLink *link, int64_t now)
{
    if ((link->unsent || now - link->sent_at >= HEARTBEAT_PERIOD) &&
        connection_configure(link->connection, &link->configure)) {
        link->sent_at = now;
        link->unsent = false;
    }
}

int64_t agent_link_next_heartbeat(const AgentLink *link, int64_t now)
{
    int64_t due = link->sent_at + LONGEST_SILENCE;
    return link->unsent || due <= now ? now + RETRY_PERIOD : due;
}

int64_t agent_link_expiry(const AgentLink *link)
{
    return whole_milliseconds(link->sent_at) + OWNER_SILENCE_MS * MILLISECOND;
}

static void log_problem(const AgentLink *link, EventSet wanted, Source source, uint32_t state)
{
    g_autofree char *problem = source_problem(source, state);
    Event event = event_of_source(source);
    const char *name = source == SOURCE_PERF_CLOCK  ? "cpu.engine: perf"
                       : events_hold(wanted, event) ? event_types[event].name
                                                    : NULL;
    if (problem && name)
        log_write(LOG_WARN, "JVM %d: %s is %s: %s", link->pid, name,
                  state == SOURCE_STATE_ESTIMATED ? "less exact" : "unavailable", problem);
}

void agent_link_read_states(const AgentLink *link, const FrameBufferControl *control, EventSet wanted,
                            TargetProgress *progress)
{
    if (control->applied_generation == link->configure.generation)
        progress->answered = wanted;
    for (Source source = 0; source < SOURCE_LIMIT; source++) {
        uint32_t state = control->sources[source].state;
        if (state != SOURCE_STATE_OFF && state != progress->source_states[source]) {
            progress->source_states[source] = state;
            log_problem(link, wanted, source, state);
        }
    }
    progress->on = 0;
    for (Event event = 0; event < EVENT_LIMIT; event++)
        if (progress->source_states[event_types[event].source] <= SOURCE_STATE_ON)
            progress->on |= wanted & EVENT_BIT(event);
    if (progress->source_states[SOURCE_MONITOR] == SOURCE_STATE_ESTIMATED && events_hold(wanted, EVENT_WALL))
        progress->on |= wanted & EVENT_BIT(EVENT_MONITOR);
    progress->untimed_threads = control->untimed_threads;
    progress->deadlocked_threads = control->deadlocked_threads;
    progress->user_clocks = control->user_clocks;
}

void agent_link_real_periods(const AgentLink *link, const TargetProgress *progress, int64_t periods[EVENT_LIMIT])
{
    memcpy(periods, progress->periods, sizeof progress->periods);
    periods[EVENT_WALL] *= MAX(progress->wall_stride, 1);
    if (!link->configure.sources[SOURCE_PERF_CLOCK].on || progress->source_states[SOURCE_PERF_CLOCK] > SOURCE_STATE_ON)
        periods[EVENT_CPU] = (int64_t)cpu_timer_interval((uint64_t)MAX(periods[EVENT_CPU], 1), kernel_tick_length());
}
