#include "session/governor.h"

#include "base/clock.h"

#include <glib.h>
#include <math.h>

/* Shares of the budget. The usual one leaves room for bursts, and for caches of the application that we displace. */
#define USUAL_SHARE 0.6
#define REDUCED_SHARE 0.7
#define REFINED_SHARE 0.9
/* What wall time keeps whatever else is needed, and so do the flexible knobs together. */
#define LEAST_SHARE 0.08
#define USUAL_FLEXIBLE_SHARE 0.12 /* at least, while nothing else has given way */
/* Of the room above the usual share. While threads wait for locks, it is not CPU time that they lack. */
#define CONTENDED_HOLDERS_SHARE 0.25
/* Sampling keeps a part of the budget even if the fixed costs take it all, since stopping it would save little. */
#define LARGEST_FIXED_SHARE 0.4
#define FEWEST_SAMPLES 20.0 /* a second, of allocations, waits and exceptions; a quarter once CPU time gives way */
#define FEWEST_SPAN_RECORDS 100.0 /* a second, before any slow request goes unlisted */
#define TOLERATED_DEBT 2.0
#define LARGEST_DEBT 4.0
/* A flexible knob stays until its level is so far off, so that it does not go to and fro. */
#define COARSENING_GAP 0.3
#define REFINING_GAP 0.7
/* What the rest leaves them is a small difference of noisy costs, so they follow it only from this far. */
#define POOL_SLACK 0.04
/* In seconds. Windows are closed and pushed only now and then. */
#define SMOOTHING 8.0
#define FIXED_SMOOTHING 20.0
#define SUDDEN_SMOOTHING 1.5
/* Changing the CPU interval sets every thread's timer, so it is shortened only once there has been room for this long.
 */
#define CPU_REST 20.0
#define BUSY_WALL_REST 20.0

enum {
    USUAL_WALL_LEVELS = 6,
    BUSY_WALL_LEVELS = 2,
    HIGHEST_LEVEL = 10,
    HIGHEST_STRIDE_LEVEL = 7,
    HIGHEST_SMOOTH_LEVEL = 20,
    STEPS_IN_A_LEVEL = 8
};

Knob knob_of_event(Event event)
{
    Event owner = event == NO_EVENT ? NO_EVENT : event_is_perf(event) ? event : event_with_setting_of(event);
    return owner == NO_EVENT ? NO_KNOB : (Knob)owner;
}

static bool is_flexible(Knob knob)
{
    return knob != KNOB_CPU && knob != KNOB_WALL;
}

/* Changing these costs nothing, so they can have any value. The others have whole levels. */
static bool is_smooth(Knob knob)
{
    return knob == KNOB_ALLOC || knob == KNOB_LOCK || knob == KNOB_EXCEPTIONS;
}

/* Waits that are not timed are not sampled either. */
static double thinning_of(const Governor *governor, Knob knob)
{
    return knob == KNOB_LOCK ? exp2(governor->levels[KNOB_WAIT_STRIDE]) : 1;
}

static double demand_of(const Governor *governor, Knob knob)
{
    return governor->demands[knob] / thinning_of(governor, knob);
}

static double cost_of(const Governor *governor, Knob knob)
{
    return demand_of(governor, knob) / exp2(governor->levels[knob]);
}

static void smooth(double *mean, double value, double seconds, double smoothing)
{
    *mean += (value - *mean) * fmin(seconds / smoothing, 1);
}

/* Returns the whole cost. */
static double learn_demands(Governor *governor, const MeasuredCost *cost, bool in_danger)
{
    double seconds = in_seconds(cost->elapsed), total = (double)cost->spent[NO_KNOB] / (double)cost->allowed;
    smooth(&governor->demands[NO_KNOB], total, seconds, FIXED_SMOOTHING);
    for (Knob knob = 0; knob < KNOB_LIMIT; knob++) {
        if (cost->held >> knob & 1)
            continue;
        double share = (double)cost->spent[knob] / (double)cost->allowed, expected = cost_of(governor, knob);
        double scale = exp2(governor->levels[knob]) * thinning_of(governor, knob);
        bool surges = share > 1 && share > 2 * expected, ebbs = governor->levels[knob] > 0 && share < expected / 4;
        bool is_urgent = ebbs || (in_danger && share > expected + 2 * LEAST_SHARE && share > 1.3 * expected);
        double smoothing = surges ? SUDDEN_SMOOTHING / share : is_urgent ? SUDDEN_SMOOTHING : SMOOTHING;
        smooth(&governor->demands[knob], share * scale, seconds, smoothing);
        smooth(&governor->sample_rates[knob], cost->samples[knob] * scale / seconds, seconds, smoothing);
        total += share;
    }
    return total;
}

static void book(Governor *governor, double total, double seconds)
{
    governor->debt = CLAMP(governor->debt + (total - USUAL_SHARE) * seconds, 0, LARGEST_DEBT);
    int64_t last = (int64_t)governor->now, present = (int64_t)(governor->now += seconds);
    for (int64_t second = MAX(last + 1, present - BUDGET_SECONDS); second <= present; second++)
        governor->minute[second % BUDGET_SECONDS] = 0;
    governor->minute[present % BUDGET_SECONDS] += (total - REDUCED_SHARE) * seconds;
}

/* Whether some minute would pass the budget, even if the cost fell to the reduced share now. */
static bool is_in_danger(const Governor *governor)
{
    double excess = 0;
    for (int64_t back = 0; back < BUDGET_SECONDS; back++) {
        excess += governor->minute[((int64_t)governor->now + BUDGET_SECONDS - back) % BUDGET_SECONDS];
        if (excess > (1 - REDUCED_SHARE) * BUDGET_SECONDS)
            return true;
    }
    return false;
}

static double level_for(double demand, double share)
{
    return demand > share ? log2(demand / share) : 0;
}

static double whole_level_for(const Governor *governor, Knob knob, double share)
{
    return fmin(ceil(level_for(governor->demands[knob], fmax(share, LEAST_SHARE * REDUCED_SHARE))), HIGHEST_LEVEL);
}

/* others is the least that all else costs. */
static void turn_cpu(Governor *governor, double others, bool in_danger)
{
    double *level = &governor->levels[KNOB_CPU];
    double roomy = whole_level_for(governor, KNOB_CPU, (1 - others) * REFINED_SHARE * REFINED_SHARE);
    if (roomy >= *level)
        governor->cpu_crowded_at = governor->now;
    if (in_danger && cost_of(governor, KNOB_CPU) > 1 - others)
        *level = whole_level_for(governor, KNOB_CPU, 1 - others);
    else if (governor->now - governor->cpu_crowded_at >= CPU_REST)
        *level = roomy;
}

/* A thread should be looked at in every window, so wall time may keep more for that, if CPU time leaves it. */
static double least_for_wall(const Governor *governor, double others)
{
    double demand = governor->demands[KNOB_WALL], left = governor->levels[KNOB_CPU] > 0 ? 0 : REFINED_SHARE - others;
    return fmin(demand, fmax(fmin(demand / exp2(USUAL_WALL_LEVELS) / REDUCED_SHARE, left), LEAST_SHARE));
}

static void turn_wall(Governor *governor, double others, bool in_danger)
{
    double *level = &governor->levels[KNOB_WALL], least = least_for_wall(governor, others);
    double reduced = whole_level_for(governor, KNOB_WALL, fmax(REDUCED_SHARE - others, least * REDUCED_SHARE * 1.001));
    if (in_danger && cost_of(governor, KNOB_WALL) > fmax((*level > 0 ? REDUCED_SHARE : 1) - others, least))
        *level = reduced;
    else if (cost_of(governor, KNOB_WALL) * 2 < (in_danger ? REDUCED_SHARE : REFINED_SHARE - LEAST_SHARE) - others ||
             cost_of(governor, KNOB_WALL) * 2 < least * REDUCED_SHARE || reduced == 0)
        *level = fmax(fmin(*level - 1, reduced), 0);
}

/* A busy JVM also loses what we displace of its caches, so it needs the room above the usual share. Only a lasting
 * need counts, so a burst changes nothing. */
static void spare_busy_jvm(Governor *governor, double others, bool is_busy)
{
    double needed = level_for(governor->demands[KNOB_WALL], fmax(USUAL_SHARE - others, LEAST_SHARE * REDUCED_SHARE));
    double kept = CLAMP(governor->busy_wall_level, ceil(needed), needed > 0 ? ceil(needed + COARSENING_GAP) : 0);
    double wanted = is_busy ? fmin(kept, BUSY_WALL_LEVELS) : 0;
    if (wanted == governor->busy_wall_level || governor->now - governor->busy_wall_fitted_at >= BUSY_WALL_REST) {
        governor->busy_wall_level = wanted;
        governor->busy_wall_fitted_at = governor->now;
    }
    governor->levels[KNOB_WALL] = fmax(governor->levels[KNOB_WALL], governor->busy_wall_level);
}

bool governor_is_strained(const Governor *governor)
{
    double wall = governor->levels[KNOB_WALL];
    return governor->levels[KNOB_CPU] > 0 || wall > governor->busy_wall_level || (wall > 0 && is_in_danger(governor));
}

/* The most that one may have, so that those that need less get all they need, and the others equal parts. */
static double fair_share(const Governor *governor, double pool)
{
    double share = pool / KNOB_LIMIT;
    for (int round = 0; round < KNOB_LIMIT; round++) {
        double left = pool;
        int needy = 0;
        for (Knob knob = 0; knob < KNOB_LIMIT; knob++) {
            bool is_needy = demand_of(governor, knob) > share;
            left -= is_flexible(knob) && !is_needy ? demand_of(governor, knob) : 0;
            needy += is_flexible(knob) && is_needy;
        }
        share = needy ? left / needy : pool;
        if (!needy)
            break;
    }
    return share;
}

static void turn_flexible(Governor *governor, Knob knob, double share)
{
    double wanted = level_for(demand_of(governor, knob), share), *level = &governor->levels[knob];
    double fewest = governor->levels[KNOB_CPU] > 0 ? FEWEST_SAMPLES / 4 : FEWEST_SAMPLES;
    if (is_smooth(knob))
        wanted = fmin(wanted, level_for(governor->sample_rates[knob] / thinning_of(governor, knob), fewest));
    if (knob == KNOB_SPANS)
        wanted = fmin(wanted,
                      fmax(floor(level_for(governor->sample_rates[knob], FEWEST_SPAN_RECORDS)), FULLY_LISTED_LEVELS));
    double steps = is_smooth(knob) ? STEPS_IN_A_LEVEL : 1;
    int highest = is_smooth(knob)            ? HIGHEST_SMOOTH_LEVEL
                  : knob == KNOB_WAIT_STRIDE ? HIGHEST_STRIDE_LEVEL
                                             : HIGHEST_LEVEL;
    bool too_fine = wanted > *level + COARSENING_GAP && governor->debt > TOLERATED_DEBT;
    bool too_coarse = wanted < *level - REFINING_GAP || wanted == 0;
    if (too_fine || too_coarse)
        *level = fmin(ceil(wanted * steps) / steps, highest);
}

void governor_settle(Governor *governor, const MeasuredCost *cost)
{
    if (cost->elapsed <= 0 || cost->allowed <= 0)
        return;
    book(governor, learn_demands(governor, cost, is_in_danger(governor)), in_seconds(cost->elapsed));
    bool in_danger = is_in_danger(governor);
    double fixed = fmin(governor->demands[NO_KNOB], LARGEST_FIXED_SHARE), flexible = 0;
    for (Knob knob = 0; knob < KNOB_LIMIT; knob++)
        flexible += is_flexible(knob) ? demand_of(governor, knob) : 0;
    double others = fixed + fmin(flexible, LEAST_SHARE * exp2(COARSENING_GAP));
    turn_cpu(governor, others + fmin(governor->demands[KNOB_WALL], LEAST_SHARE), in_danger);
    turn_wall(governor, others + cost_of(governor, KNOB_CPU), in_danger);
    spare_busy_jvm(governor, others + cost_of(governor, KNOB_CPU), cost->is_busy);
    double left = USUAL_SHARE - fixed - cost_of(governor, KNOB_CPU) - cost_of(governor, KNOB_WALL);
    double pool = governor->pool = CLAMP(governor->pool, left - POOL_SLACK, left + POOL_SLACK);
    bool is_tight = in_danger || governor->levels[KNOB_CPU] > 0 || governor->levels[KNOB_WALL] > 0;
    double share = fair_share(governor, fmax(pool, is_tight ? LEAST_SHARE : USUAL_FLEXIBLE_SHARE));
    double spare = cost->is_contended ? fmin(pool + REFINED_SHARE - USUAL_SHARE, CONTENDED_HOLDERS_SHARE) : 0;
    for (Knob knob = 0; knob < KNOB_LIMIT; knob++)
        if (is_flexible(knob) && !(cost->held >> knob & 1))
            turn_flexible(governor, knob, knob == KNOB_HOLDERS ? fmax(share, spare) : share);
}
