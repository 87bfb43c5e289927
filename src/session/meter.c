#include "session/meter.h"

#include "base/clock.h"
#include "model/tally.h"
#include "session/event_plan.h"

/* Estimates of what the kernel and the JVM spend on getting to the agent, which cannot time that. */
#define MONITOR_EVENTS_COST 800
#define PARK_TIMING_COST 150

void meter_start(Meter *meter, int64_t pushing_cpu)
{
    *meter = (Meter){ .since = clock_now(), .thread_cpu = clock_thread_cpu(), .pushing_cpu = pushing_cpu };
}

static void charge(Meter *meter, Knob knob, int64_t nanoseconds)
{
    meter->cost.spent[knob] = add_saturating(meter->cost.spent[knob], nanoseconds);
}

void meter_note_record(Meter *meter, Event event, int64_t duration)
{
    meter->reading[knob_of_event(event)] += duration;
    if (event != NO_EVENT)
        charge(meter, knob_of_event(event), event_types[event].unseen_cost);
}

static int64_t take(_Atomic uint64_t *counter, uint64_t limit)
{
    uint64_t taken = *counter ? atomic_exchange(counter, 0) : 0;
    return (int64_t)MIN(taken, limit);
}

void meter_read_agent(Meter *meter, FrameBufferControl *control, AgentCost *totals)
{
    for (Source source = 0; source < SOURCE_LIMIT; source++) {
        int64_t spent = take(&control->sources[source].nanoseconds, HOUR);
        Event event = event_of_source(source);
        totals->agent = add_saturating(totals->agent, spent);
        if (event != NO_EVENT)
            totals->agent_by_event[event] = add_saturating(totals->agent_by_event[event], spent);
        if (event != EVENT_CALLS)
            charge(meter, knob_of_event(event), spent);
    }
    charge(meter, KNOB_WAIT_STRIDE,
           take(&control->sources[SOURCE_MONITOR].timed_waits, UINT32_MAX) * MONITOR_EVENTS_COST);
    charge(meter, KNOB_WAIT_STRIDE, take(&control->sources[SOURCE_PARK].timed_waits, UINT32_MAX) * PARK_TIMING_COST);
}

MeasuredCost meter_take_cost(Meter *meter, int64_t now, Budget budget)
{
    int64_t thread_cpu = clock_thread_cpu(), used = thread_cpu - meter->thread_cpu, reading = 0;
    for (Knob knob = 0; knob <= KNOB_LIMIT; knob++)
        reading += meter->reading[knob];
    /* The wall clock also ran while this thread had no CPU. What is left is the cost of waking up. */
    int64_t assigned = MIN(reading, used);
    for (Knob knob = 0; knob < KNOB_LIMIT; knob++)
        charge(meter, knob, share_of(assigned, meter->reading[knob], reading));
    charge(meter, NO_KNOB, used - assigned + (budget.pushing_cpu - meter->pushing_cpu) / MAX(budget.sharers, 1));

    MeasuredCost cost = meter->cost;
    cost.elapsed = now - meter->since;
    double cores = budget.needs_usage ? usage_in_cores(&meter->usage, budget.proc) : 1;
    cost.allowed = (int64_t)(cores * (double)share_of(cost.elapsed, budget.share, WHOLE_SHARE));
    *meter =
        (Meter){ .usage = meter->usage, .since = now, .thread_cpu = thread_cpu, .pushing_cpu = budget.pushing_cpu };
    return cost;
}
