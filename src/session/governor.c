#include "session/governor.h"

#include "base/clock.h"

#include <glib.h>

/* A burst, as when caches fill after the attach, may cost this many seconds' budget before anything is coarsened. */
#define TOLERATED_DEBT 2.0
#define LARGEST_DEBT 10.0
/* Aims are shares of the budget. The gap between them keeps a knob from going to and fro. */
#define AIM_WHEN_COARSENING 0.85
#define AIM_WHEN_REFINING 0.8
#define NEGLIGIBLE 0.02
/* Sampling keeps a part of the budget even if the fixed costs take it all, since stopping it would save little. */
#define LARGEST_FIXED_SHARE 0.7
/* What setting the timers may cost in the long run. With 10,000 threads, one change takes a second's budget or two. */
#define RETIMING_SHARE 0.02
#define LONGEST_REST 120.0
#define KNOB_SMOOTHING 0.5
#define FIXED_SMOOTHING 0.1 /* pushes come once a window */

enum { HIGHEST_LEVEL = 10, HIGHEST_STRIDE_LEVEL = 7 };

Knob knob_of_event(Event event)
{
    Event owner = event == NO_EVENT ? NO_EVENT : event_is_perf(event) ? event : event_with_setting_of(event);
    return owner == NO_EVENT ? NO_KNOB : (Knob)owner;
}

static bool can_coarsen(const Governor *governor, Knob knob)
{
    return governor->levels[knob] < (knob == KNOB_WAIT_STRIDE ? HIGHEST_STRIDE_LEVEL : HIGHEST_LEVEL);
}

static double total_rate(const Governor *governor, double budget)
{
    double fixed = governor->rates[NO_KNOB], variable = 0;
    for (Knob knob = 0; knob < KNOB_LIMIT; knob++) {
        if (can_coarsen(governor, knob))
            variable += governor->rates[knob];
        else
            fixed += governor->rates[knob];
    }
    return MIN(fixed, budget * LARGEST_FIXED_SHARE) + variable;
}

static void turn(Governor *governor, Knob knob, bool coarser)
{
    governor->levels[knob] = (uint8_t)(governor->levels[knob] + (coarser ? 1 : -1));
    governor->rates[knob] *= coarser ? 0.5 : 2;
    /* Waits that are not timed are not sampled either. */
    if (knob == KNOB_WAIT_STRIDE)
        governor->rates[KNOB_LOCK] *= coarser ? 0.5 : 2;
}

static bool coarsen_costliest(Governor *governor, double budget)
{
    Knob costliest = NO_KNOB;
    double highest = budget * NEGLIGIBLE;
    for (Knob knob = 0; knob < KNOB_LIMIT; knob++) {
        if (governor->rates[knob] > highest && can_coarsen(governor, knob)) {
            costliest = knob;
            highest = governor->rates[knob];
        }
    }
    if (costliest != NO_KNOB)
        turn(governor, costliest, true);
    return costliest != NO_KNOB;
}

/* Each knob moves one level for each measurement, since a quiet second says little of the next. */
static void refine(Governor *governor, const MeasuredCost *cost, double budget)
{
    for (Knob knob = 0; knob < KNOB_LIMIT; knob++) {
        if (governor->levels[knob] == 0 || (cost->held >> knob & 1) || (knob == KNOB_CPU && governor->cpu_rest > 0))
            continue;
        bool negligible = governor->rates[knob] < budget * NEGLIGIBLE / 2;
        turn(governor, knob, false);
        if (!negligible && total_rate(governor, budget) > budget * AIM_WHEN_REFINING)
            turn(governor, knob, true);
    }
}

/* How far a measurement moves the estimate of a knob's cost. */
static double trust_in(const MeasuredCost *cost, Knob knob, bool breaks_budget)
{
    if (knob == NO_KNOB)
        return FIXED_SMOOTHING;
    if (cost->held >> knob & 1)
        return 1;
    /* When ticks are rare, one measurement has the whole cost of a tick, and the others none. */
    if (knob == KNOB_WALL && cost->tick_interval > cost->elapsed)
        return KNOB_SMOOTHING * (double)cost->elapsed / (double)cost->tick_interval;
    return breaks_budget ? 1 : KNOB_SMOOTHING;
}

static void turn_knobs(Governor *governor, const MeasuredCost *cost, double budget)
{
    double spent = 0;
    for (Knob knob = 0; knob <= KNOB_LIMIT; knob++) {
        double rate = cost->held >> knob & 1 ? 0 : (double)cost->spent[knob] / (double)cost->elapsed;
        governor->rates[knob] += trust_in(cost, knob, rate > budget) * (rate - governor->rates[knob]);
        spent += rate;
    }
    governor->debt = CLAMP(governor->debt + (spent / budget - 1) * in_seconds(cost->elapsed), 0, LARGEST_DEBT);
    if (governor->debt > TOLERATED_DEBT && total_rate(governor, budget) > budget * AIM_WHEN_COARSENING) {
        while (total_rate(governor, budget) > budget * AIM_WHEN_COARSENING && coarsen_costliest(governor, budget))
            continue;
    } else {
        refine(governor, cost, budget);
    }
}

void governor_settle(Governor *governor, const MeasuredCost *cost)
{
    if (cost->elapsed <= 0 || cost->allowed <= 0)
        return;
    double budget = (double)cost->allowed / (double)cost->elapsed, seconds = in_seconds(cost->elapsed);
    uint8_t cpu_level = governor->levels[KNOB_CPU];
    if (governor->retiming)
        governor->cpu_rest =
            (in_seconds(cost->spent[NO_KNOB]) - governor->rates[NO_KNOB] * seconds) / (budget * RETIMING_SHARE);
    else
        turn_knobs(governor, cost, budget);
    governor->cpu_rest = CLAMP(governor->cpu_rest - seconds, 0, LONGEST_REST);
    governor->retiming = governor->levels[KNOB_CPU] != cpu_level;
}
