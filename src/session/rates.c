#include "session/rates.h"

#include "base/clock.h"
#include "base/log.h"

#define METERING_PERIOD SECOND
#define LOG_SPACING (10 * MINUTE)
/* HotSpot takes an int. */
#define LONGEST_ALLOC_INTERVAL (INT64_C(1) << 30)

void rates_start(Rates *rates, const SessionContext *context, int pid, int proc)
{
    *rates = (Rates){ .context = context, .pid = pid, .proc = proc };
    meter_start(&rates->meter, pusher_cpu_time(context->pusher));
}

bool rates_are_coarse(const Rates *rates)
{
    for (Knob knob = 0; knob < KNOB_LIMIT; knob++)
        if (rates->governor.levels[knob] > 0)
            return true;
    return false;
}

void rates_govern(Rates *rates, int64_t now, bool paused)
{
    const SessionContext *context = rates->context;
    if (!context->settings->budget || now - rates->meter.since < METERING_PERIOD)
        return;
    bool was_coarse = rates_are_coarse(rates);
    Budget budget = { context->settings->budget, rates->proc,
                      was_coarse || rates->governor.debt > 0 || !rates->meter.usage.read_at,
                      pusher_cpu_time(context->pusher), *context->sessions };
    MeasuredCost cost = meter_take_cost(&rates->meter, now, budget);
    cost.held = rates->held;
    cost.tick_interval = context->plan.periods[EVENT_WALL] << rates->governor.levels[KNOB_WALL];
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

uint32_t rates_choose(Rates *rates, EventSet usual, const RequestedRates *requested, int64_t periods[EVENT_LIMIT])
{
    int64_t asked[KNOB_LIMIT + 1] = { 0 };
    uint32_t needed = 0;
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        asked[knob_of_event(event)] = finer_period(asked[knob_of_event(event)], requested->periods[event]);
        needed |= (uint32_t)events_hold(usual, event) << knob_of_event(event);
    }
    rates->held = 0;
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        Knob knob = knob_of_event(event);
        periods[event] = rates->context->plan.periods[event] << (knob == NO_KNOB ? 0 : rates->governor.levels[knob]);
        if (knob == KNOB_ALLOC)
            periods[event] = MIN(periods[event], LONGEST_ALLOC_INTERVAL);
        if (knob != NO_KNOB && asked[knob] && (asked[knob] <= periods[event] || !(needed >> knob & 1))) {
            periods[event] = asked[knob];
            rates->held |= 1U << knob;
        }
    }
    rates->held |= (rates->held >> KNOB_LOCK & 1) << KNOB_WAIT_STRIDE;
    return rates->held >> KNOB_LOCK & 1 ? 1 : 1U << rates->governor.levels[KNOB_WAIT_STRIDE];
}
