#include "session/rates.h"

#include "base/clock.h"
#include "base/log.h"

#include <math.h>
#include <string.h>

#define METERING_PERIOD (900 * MILLISECOND) /* or the next batch after that */
/* A flood is met before the period is over. */
#define SHORTEST_METERING_PERIOD (50 * MILLISECOND)
#define LOG_SPACING (10 * MINUTE)
/* HotSpot takes an int. */
#define LONGEST_ALLOC_INTERVAL (INT64_C(1) << 30)
#define CHEAP_TICK (50 * MILLISECOND)
#define LONGEST_LOCK_INTERVAL MINUTE

void rates_start(Rates *rates, const SessionContext *context, int pid, int proc)
{
    *rates = (Rates){ .context = context,
                      .pid = pid,
                      .proc = proc,
                      .allowed_a_second = share_of(SECOND, context->settings->budget, WHOLE_SHARE) };
    meter_start(&rates->meter, pusher_cpu_time(context->pusher));
}

static bool rates_are_coarse(const Rates *rates)
{
    for (Knob knob = 0; knob < KNOB_LIMIT; knob++)
        if (rates->governor.levels[knob] > 0)
            return true;
    return false;
}

void rates_govern(Rates *rates, int64_t now, bool paused)
{
    const SessionContext *context = rates->context;
    int64_t elapsed = now - rates->meter.since;
    bool floods =
        elapsed >= SHORTEST_METERING_PERIOD && meter_spent_so_far(&rates->meter) > 2 * rates->allowed_a_second;
    if (!context->settings->budget || (elapsed < METERING_PERIOD && !floods))
        return;
    bool was_coarse = rates_are_coarse(rates);
    Budget budget = { context->settings->budget, rates->proc, pusher_cpu_time(context->pusher), *context->sessions };
    MeasuredCost cost = meter_take_cost(&rates->meter, now, budget);
    cost.held = rates->held;
    rates->allowed_a_second = share_of(cost.allowed, SECOND, cost.elapsed);
    if (rates->started && !paused)
        governor_settle(&rates->governor, &cost);
    rates->started = true;
    if (!was_coarse && rates_are_coarse(rates) && now >= rates->quiet_until) {
        rates->quiet_until = now + LOG_SPACING;
        log_write(LOG_INFO,
                  "JVM %d: sampling less often, to stay within budget; the sampling_interval metrics show how",
                  rates->pid);
    }
}

static int64_t governed_period(const Rates *rates, Event event, uint32_t wall_stride)
{
    Knob knob = knob_of_event(event);
    int64_t set = rates->context->plan.periods[event];
    if (knob == NO_KNOB)
        return set;
    int64_t period = llround((double)set * exp2(rates->governor.levels[knob]));
    return strcmp(event_types[event].weight.unit, "bytes") == 0 ? MIN(period, LONGEST_ALLOC_INTERVAL)
           : knob == KNOB_LOCK                                  ? MIN(period, LONGEST_LOCK_INTERVAL)
           : event == EVENT_HOLDERS                             ? MIN(period, (int64_t)LONGEST_HOLDERS_PERIOD)
           : knob == KNOB_WALL                                  ? period / wall_stride
                                                                : period;
}

/* The tick is lengthened only if it is so short that waking up is the cost, or there are too few threads to share out.
 */
static uint32_t wall_stride_for(const Rates *rates, uint32_t threads)
{
    uint32_t stride = 1U << (int)rates->governor.levels[KNOB_WALL];
    for (int64_t tick = rates->context->plan.periods[EVENT_WALL]; stride > 1 && tick < CHEAP_TICK; tick *= 2)
        stride /= 2;
    while (stride > 1 && stride > threads)
        stride /= 2;
    return stride;
}

Strides rates_choose(Rates *rates, EventSet usual, const RequestedRates *requested, uint32_t threads,
                     int64_t periods[EVENT_LIMIT])
{
    int64_t asked[KNOB_LIMIT + 1] = { 0 };
    uint32_t needed = 0;
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        asked[knob_of_event(event)] = finer_period(asked[knob_of_event(event)], requested->periods[event]);
        needed |= (uint32_t)events_hold(usual, event) << knob_of_event(event);
    }
    Strides strides = { wall_stride_for(rates, threads), 1U << (int)rates->governor.levels[KNOB_WAIT_STRIDE] };
    rates->held = 0;
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        Knob knob = knob_of_event(event);
        periods[event] = governed_period(rates, event, strides.wall);
        if (knob != NO_KNOB && asked[knob] &&
            (asked[knob] <= governed_period(rates, event, 1) || !(needed >> knob & 1))) {
            periods[event] = asked[knob];
            rates->held |= 1U << knob;
        }
    }
    rates->held |= (rates->held >> KNOB_LOCK & 1) << KNOB_WAIT_STRIDE;
    return (Strides){ rates->held >> KNOB_WALL & 1 ? 1 : strides.wall,
                      rates->held >> KNOB_LOCK & 1 ? 1 : strides.waits };
}

int64_t rates_slow_span(const Rates *rates)
{
    double level = rates->governor.levels[KNOB_SPANS];
    return rates->context->settings->slow_span << MAX((int)level - FULLY_LISTED_LEVELS, 0);
}
