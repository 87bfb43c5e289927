#include "agent/locks/holders.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/source_type.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/lock.h"
#include "agent/locks/deadlocks.h"
#include "agent/locks/synchronizers.h"

#define QUIET_PERIOD SECOND
#define QUIET_PERIOD_PER_THREAD MILLISECOND
/* Threads count as waiting while so many have done so on average, over about that time. */
#define FEWEST_WAITERS 0.05
#define SMOOTHING (30 * SECOND)
/* Half of what makes a finding, so that the evidence is there by then. */
#define CONTENDING_WAITERS 0.5
#define CONTENTION_SMOOTHING (4 * SECOND)
/* Virtual threads that are visited in a second. */
#define VISITED_THREADS 1000.0

enum { ATTEMPTS = 3 };

static LockGraph graph;
static uint64_t period_start, period_end, look_at, next_number, random_state;
static uint32_t dump_done;
static bool last_had_locks;
static double mean_waiters, recent_waiters;

static bool report_graph(uint32_t thread_dump)
{
    size_t bytes = graph.lock_count * sizeof(AwaitedLock) + graph.waiter_count * sizeof(LockWaiter);
    LocksRecord *record = frame_buffer_reserve_sigsafe(RECORD_LOCKS, sizeof *record, bytes);
    if (!record)
        return false;
    record->thread_dump = thread_dump;
    record->first_number = next_number;
    record->lock_count = graph.lock_count;
    AwaitedLock *locks = (AwaitedLock *)(record + 1);
    LockWaiter *waiters = (LockWaiter *)(locks + graph.lock_count);
    for (uint32_t i = 0; i < graph.lock_count; i++)
        locks[i] = graph.locks[i].told;
    for (uint32_t i = 0; i < graph.waiter_count; i++)
        waiters[i] = graph.waiters[i].told;
    frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
    last_had_locks = graph.lock_count > 0;
    return true;
}

static bool leave_to_handlers(JNIEnv *jni, const GraphLock *lock, const SampleFacts *facts)
{
    HeldLock held = { facts->object_id, lock->monitor };
    jobject local = lock->monitor ? NULL : (*jni)->NewLocalRef(jni, lock->synchronizer);
    bool can_be_told = lock->monitor || synchronizer_locate(local, lock->holder.id, &held);
    (*jni)->DeleteLocalRef(jni, local);
    if (can_be_told)
        running_holders_add(&held, facts->weight, now_sigsafe());
    return can_be_told;
}

static void charge_holder(JNIEnv *jni, GraphLock *lock, SampleFacts facts)
{
    for (int attempt = 0; attempt < ATTEMPTS && lock->is_held; attempt++) {
        SampleOutcome outcome = java_thread_sample(jni, &lock->holder, facts, graph_lock_has_same_holder, lock);
        if (outcome == THREAD_SAMPLED)
            return;
        if (outcome == THREAD_IN_JAVA) {
            if (!leave_to_handlers(jni, lock, &facts))
                running_holders_give_up(facts.object_id, facts.weight, SAMPLE_UNSAMPLED);
            return;
        }
        graph_lock_find_holder(jni, lock);
    }
    running_holders_give_up(facts.object_id, facts.weight, lock->is_held ? SAMPLE_HOLDER_UNKNOWN : SAMPLE_NO_HOLDER);
}

static SampleFacts facts_for(Source source, uint32_t lock, double threads_waiting, uint64_t period)
{
    return (SampleFacts){ source, SAMPLE_OF_LOCK, .weight = (uint64_t)(threads_waiting * (double)period),
                          .object_id = next_number + lock };
}

static void take_samples(JNIEnv *jni, uint64_t period)
{
    for (const GraphWaiter *waiter = graph.waiters; waiter < graph.waiters + graph.waiter_count; waiter++)
        if (waiter->retakes && waiter->stands_for > 0 && source_wanted(SOURCE_PARK))
            java_thread_sample(jni, &waiter->thread,
                               facts_for(SOURCE_PARK, waiter->told.lock, waiter->stands_for, period),
                               graph_lock_has_same_holder, &graph.locks[waiter->told.lock]);
    for (uint32_t i = 0; i < graph.lock_count; i++)
        if (graph.locks[i].waiters > 0 || graph.locks[i].told.deadlock)
            charge_holder(jni, &graph.locks[i], facts_for(SOURCE_HOLDERS, i, graph.locks[i].waiters, period));
    if (graph.unlisted > 0)
        capture_caller_sigsafe(NULL, &(SampleFacts){ SOURCE_HOLDERS, SAMPLE_HOLDER_UNKNOWN,
                                                     .weight = (uint64_t)(graph.unlisted * (double)period) });
}

/* A look for a thread dump stands for no time. Returns how many threads wait. */
static double look(JNIEnv *jni, uint64_t period, uint32_t thread_dump)
{
    if ((*jni)->PushLocalFrame(jni, 32) != JNI_OK) {
        (*jni)->ExceptionClear(jni);
        return 0;
    }
    lock_graph_find_waiters(jni, &graph, VISITED_THREADS * (double)smaller(period, SECOND) / (double)SECOND);
    deadlocks_follow(jni, &graph);
    lock_graph_find_holders(jni, &graph);
    frame_buffer.control->deadlocked_threads = deadlocks_find(jni, &graph, now_sigsafe());
    double waiters = graph.unlisted;
    for (uint32_t i = 0; i < graph.lock_count; i++)
        waiters += graph.locks[i].waiters;
    bool is_told = (!thread_dump && !last_had_locks && graph.lock_count == 0) || report_graph(thread_dump);
    if (period && is_told)
        take_samples(jni, period);
    else if (period)
        frame_buffer_count_drop_sigsafe(SOURCE_HOLDERS, 0, (uint64_t)(waiters * (double)period));
    next_number += graph.lock_count;
    lock_graph_clear(jni, &graph);
    (*jni)->ExceptionClear(jni);
    (*jni)->PopLocalFrame(jni, NULL);
    return waiters;
}

/* Its length depends only on what was seen before it begins, so the sums are not biased. */
static void plan_period(uint64_t start)
{
    uint64_t interval = agent.intervals[SOURCE_HOLDERS];
    uint64_t quiet = larger(interval, QUIET_PERIOD + QUIET_PERIOD_PER_THREAD * threads.used);
    uint64_t length = smaller(mean_waiters >= FEWEST_WAITERS ? interval : quiet, LONGEST_HOLDERS_PERIOD);
    period_start = start;
    period_end = start + length;
    look_at = start + random_next_sigsafe(&random_state) % length;
}

static void smooth(double *mean, double value, uint64_t period, uint64_t smoothing)
{
    *mean += (value - *mean) * (double)smaller(period, smoothing) / (double)smoothing;
}

uint64_t holders_run(JNIEnv *jni, uint64_t now)
{
    if (dump_done != agent.thread_dump) {
        look(jni, 0, dump_done = agent.thread_dump);
        frame_buffer_wake_reader_sigsafe();
    }
    if (!period_end)
        return UINT64_MAX;
    running_holders_expire(now);
    if (now < look_at)
        return look_at;
    uint64_t end = larger(period_end, now), period = end - period_start;
    double seen = look(jni, period, 0), timed = (double)lock_take_waited_time() / (double)period;
    double waiters = seen > timed ? seen : timed;
    smooth(&mean_waiters, waiters, period, SMOOTHING);
    smooth(&recent_waiters, waiters, period, CONTENTION_SMOOTHING);
    frame_buffer.control->is_contended = recent_waiters >= CONTENDING_WAITERS;
    plan_period(end);
    return look_at;
}

static void prepare(JNIEnv *jni)
{
    (void)jni;
    dump_done = 0;
    last_had_locks = false;
    running_holders_forget();
}

static uint32_t switch_to(JNIEnv *jni, bool on)
{
    if (on && !period_end) {
        /* Somebody who asks for a short profile should not have to wait for the pace. */
        mean_waiters = FEWEST_WAITERS * 1.2;
        lock_take_waited_time();
        plan_period(random_state = now_sigsafe());
    } else if (!on) {
        period_end = 0;
        recent_waiters = 0;
        frame_buffer.control->is_contended = false;
        frame_buffer.control->deadlocked_threads = 0;
        running_holders_forget();
        deadlocks_forget(jni);
    }
    return on ? SOURCE_STATE_ON : SOURCE_STATE_OFF;
}

const SourceType holders_source = { .prepare = prepare, .switch_to = switch_to };
