#include "agent/events/pauses.h"

#include "agent/core/counters.h"
#include "agent/core/frame_buffer.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/gc_calls.h"

#include <string.h>

#define LONG_SAFEPOINT (10 * MILLISECOND)
#define IDLE_CAUSE "No GC"

enum {
    /* The later collectors count the pauses of concurrent cycles, for which the JVM may note no cause. */
    COLLECTORS_WITH_CAUSES = 2,
    /* A sum of more than so many safepoints is no sign that one of them was long. */
    FEW_SAFEPOINTS = 8,
};

typedef struct {
    uint64_t count, time, stopping_time;
} Sums;

static Sums collectors[COLLECTOR_LIMIT], safepoints;
static uint64_t polled_at;
static _Atomic uint64_t began, announced_count, announced_time; /* the last two until a poll has met them */

static Sums read_collector(uint32_t collector)
{
    const PauseCounters *counters = &agent.layout.pauses;
    uint64_t count = counter_read(counters->collections[collector]);
    return count == collectors[collector].count ? collectors[collector]
                                                : (Sums){ count, counter_read(counters->collection_time[collector]) };
}

static Sums read_safepoints(uint64_t time)
{
    const PauseCounters *counters = &agent.layout.pauses;
    return (Sums){ counter_read(counters->safepoints), time, counter_read(counters->stopping_time) };
}

static void check_counters(PauseCounters *counters)
{
    for (uint32_t collector = 0; collector < COLLECTOR_LIMIT; collector++) {
        counter_check(&counters->collections[collector], sizeof(uint64_t));
        counter_check(&counters->collection_time[collector], sizeof(uint64_t));
    }
    counter_check(&counters->cause, CAUSE_LIMIT);
    counter_check(&counters->last_cause, CAUSE_LIMIT);
    counter_check(&counters->safepoints, sizeof(uint64_t));
    counter_check(&counters->safepoint_time, sizeof(uint64_t));
    counter_check(&counters->stopping_time, sizeof(uint64_t));
    counter_check(&counters->tlab_fills, sizeof(uint64_t));
}

void pauses_start(void)
{
    check_counters(&agent.layout.pauses);
    for (uint32_t collector = 0; collector < COLLECTOR_LIMIT; collector++)
        collectors[collector] = read_collector(collector);
    safepoints = read_safepoints(counter_read(agent.layout.pauses.safepoint_time));
    polled_at = now_sigsafe();
    began = announced_count = announced_time = 0;
}

static void count_in_buckets(uint32_t collector, uint64_t count, uint64_t time)
{
    static const double bounds[PAUSE_BOUND_COUNT] = { PAUSE_BOUNDS };
    int bucket = 0;
    while (bucket < PAUSE_BOUND_COUNT && (double)time / (double)count > bounds[bucket] * (double)SECOND)
        bucket++;
    if (bucket < PAUSE_BOUND_COUNT)
        agent_totals.pauses[collector][bucket] += count;
}

static void read_cause(PauseRecord *pause)
{
    const PauseCounters *counters = &agent.layout.pauses;
    if (counters->cause)
        memcpy(pause->cause, (const void *)counters->cause, CAUSE_LIMIT - 1);
    if (strcmp(pause->cause, IDLE_CAUSE) != 0)
        return;
    memset(pause->cause, 0, CAUSE_LIMIT);
    if (pause->collector < COLLECTORS_WITH_CAUSES && counters->last_cause)
        memcpy(pause->cause, (const void *)counters->last_cause, CAUSE_LIMIT - 1);
}

/* Returns how many collections the JVM has counted since the last call. One pause can hold a young and a full one. */
static uint64_t describe_collections(PauseRecord *pause)
{
    Sums added[COLLECTOR_LIMIT];
    uint64_t all = 0;
    for (uint32_t collector = 0; collector < COLLECTOR_LIMIT; collector++) {
        Sums now = read_collector(collector);
        added[collector] = (Sums){ now.count - collectors[collector].count, now.time - collectors[collector].time };
        collectors[collector] = now;
        all += added[collector].count;
        pause->collector = added[collector].count ? collector : pause->collector;
    }
    for (uint32_t collector = 0; collector < COLLECTOR_LIMIT; collector++)
        if (added[collector].count)
            count_in_buckets(collector, added[collector].count, all == 1 ? pause->duration : added[collector].time);
    read_cause(pause);
    return all;
}

static void report(const PauseRecord *pause)
{
    PauseRecord *record = frame_buffer_reserve_sigsafe(RECORD_PAUSE, sizeof *record, 0);
    if (!record)
        return;
    memcpy(&record->start, &pause->start, sizeof *record - sizeof record->header);
    frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
}

void pauses_begin_collection(void)
{
    began = now_sigsafe();
}

void pauses_end_collection(void)
{
    uint64_t now = now_sigsafe(), start = atomic_exchange(&began, 0);
    if (!start)
        return;
    PauseRecord pause = { { 0 }, start, now - start, gc_calls_latest(), PAUSE_COLLECTION, 1, COLLECTOR_LIMIT };
    describe_collections(&pause);
    report(&pause);
    announced_count++;
    announced_time += now_sigsafe() - start;
    frame_buffer_count_time_sigsafe(SOURCE_UPKEEP, now);
}

/* A collection is announced a moment before its safepoint is counted, so some may be left for the next poll. */
static uint64_t without(_Atomic uint64_t *announced, uint64_t amount)
{
    uint64_t met = smaller(*announced, amount);
    *announced -= met;
    return amount - met;
}

void pauses_poll(uint64_t now)
{
    uint64_t time = counter_read(agent.layout.pauses.safepoint_time), gap = now - polled_at;
    polled_at = now;
    if (time <= safepoints.time)
        return;
    Sums before = safepoints;
    safepoints = read_safepoints(time);
    uint64_t all = safepoints.count - before.count, duration = without(&announced_time, time - before.time);
    uint64_t count = larger(without(&announced_count, all), 1);
    bool was_stopping = safepoints.stopping_time - before.stopping_time > duration / 2;
    PauseRecord pause = {
        { 0 },           now - gap / 2 - duration, duration, 0, was_stopping ? PAUSE_STOPPING : PAUSE_OPERATION,
        (uint32_t)count, COLLECTOR_LIMIT
    };
    uint64_t unannounced = agent.jvmti ? 0 : describe_collections(&pause);
    if (unannounced) {
        pause.kind = PAUSE_COLLECTION;
        pause.count = (uint32_t)unannounced;
    }
    if (unannounced || (duration >= LONG_SAFEPOINT && all <= FEW_SAFEPOINTS))
        report(&pause);
}
