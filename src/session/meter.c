#include "session/meter.h"

#include "base/clock.h"
#include "model/tally.h"
#include "session/event_plan.h"

enum { CLOCKED_SWITCH_NANOSECONDS = 2300 };
/* User clocks' share of the budget. That is for one core at least, so a JVM that uses less has some to spare. */
#define CLOCKS_SHARE 0.15
#define CLOCKS_SHARE_OF_SPARE 0.3
#define BUSY_CORES 0.5

/* What the kernel and the JVM spend on each, which the agent cannot time. `./run bench prices` measures them. */
static const struct {
    Source source;
    Knob knob;
    int64_t nanoseconds;
} passages[] = {
    { SOURCE_MONITOR, KNOB_WAIT_STRIDE, 600 },
    { SOURCE_PARK, KNOB_WAIT_STRIDE, 100 },
    { SOURCE_ALLOC, NO_KNOB, 250 },
    { SOURCE_EXCEPTIONS, NO_KNOB, 20 },
    { SOURCE_USER_CLOCK, NO_KNOB, CLOCKED_SWITCH_NANOSECONDS },
};

/* Most parks are waits for work, and finding that out costs little. They must not crowd out the waits for locks. */
#define DISCARDED_FOR_A_SAMPLE 50.0

void meter_start(Meter *meter, int64_t pushing_cpu)
{
    *meter = (Meter){ .since = clock_now(), .thread_cpu = clock_thread_cpu(), .pushing_cpu = pushing_cpu };
}

static void charge(Meter *meter, Knob knob, int64_t nanoseconds)
{
    meter->cost.spent[knob] = add_saturating(meter->cost.spent[knob], nanoseconds);
}

static void count_samples(Meter *meter, Event event, int64_t count, double worth)
{
    meter->cost.samples[knob_of_event(event)] += event_is_snapshot(event) ? 0 : worth;
    charge(meter, knob_of_event(event), count * event_types[event].unseen_cost);
}

void meter_note_record(Meter *meter, Event event, int64_t duration)
{
    meter->reading[knob_of_event(event)] += duration;
    if (event != NO_EVENT)
        count_samples(meter, event, 1, 1);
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
        int64_t discarded = take(&control->sources[source].discarded, UINT32_MAX);
        if (event != NO_EVENT)
            count_samples(meter, event, discarded, (double)discarded / DISCARDED_FOR_A_SAMPLE);
    }
    meter->cost.is_contended = control->is_contended;
    control->affordable_run = meter->affordable_run;
    for (size_t i = 0; i < G_N_ELEMENTS(passages); i++)
        charge(meter, passages[i].knob,
               take(&control->sources[passages[i].source].passages, UINT32_MAX) * passages[i].nanoseconds);
}

int64_t meter_spent_so_far(const Meter *meter)
{
    int64_t spent = 0;
    for (Knob knob = 0; knob < KNOB_LIMIT; knob++)
        spent = add_saturating(spent, add_saturating(meter->cost.spent[knob], meter->reading[knob]));
    return spent;
}

/* The clocks keep to their share even if all of the JVM's work is in runs of this length. */
static uint32_t affordable_run(double cores, int64_t share)
{
    double busy = MIN(cores, 1), budget = (double)share / WHOLE_SHARE;
    double allowed = budget * (CLOCKS_SHARE * busy + CLOCKS_SHARE_OF_SPARE * (1 - busy));
    return (uint32_t)CLAMP(CLOCKED_SWITCH_NANOSECONDS * busy / allowed, 0, (double)SECOND);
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
    double cores = usage_in_cores(&meter->usage, budget.proc);
    cost.allowed = (int64_t)(cores * (double)share_of(cost.elapsed, budget.share, WHOLE_SHARE));
    cost.is_busy = meter->usage.cores > BUSY_CORES;
    *meter = (Meter){ .usage = meter->usage,
                      .since = now,
                      .thread_cpu = thread_cpu,
                      .pushing_cpu = budget.pushing_cpu,
                      .affordable_run = affordable_run(meter->usage.cores, budget.share) };
    return cost;
}
