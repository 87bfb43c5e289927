#include "agent/events/lock.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/java_threads.h"
#include "agent/core/jvmti_switch.h"
#include "agent/core/source_type.h"
#include "agent/core/system.h"

#define ROUND (500 * MILLISECOND)
#define ALWAYS UINT64_MAX

/* A stamp is a time whose lowest bits hold the logarithm of the stride. */
enum { STRIDE_BITS = 7, WAITS_COUNTED_AT_ONCE = 16, NOTED_WAITS = 2048 };
/* It takes five calls of the JVM to learn that a park was a wait for work. In a storm, a thread whose parks have long
 * been of that kind has fewer of its short ones looked into. */
enum { MANY_IDLE_PARKS = 16, IDLE_THINNING = 4 };

typedef struct {
    _Atomic uint64_t thread_id;
    _Atomic uintptr_t monitor;
} NotedWait;

static _Atomic uint64_t slice_end = ALWAYS;
static _Atomic uint32_t stride_shift;
static _Atomic int64_t monitors_awaited;
static _Atomic uint64_t waited_time;
static NotedWait noted_waits[NOTED_WAITS]; /* by the id of the thread */
static bool monitors_wanted, hears_enter, hears_entered;

uint64_t lock_stamp_wait(void)
{
    uint64_t end = slice_end, now = end ? now_sigsafe() : 0;
    return now < end ? (now & ~(uint64_t)STRIDE_BITS) | stride_shift : 0;
}

ThreadSlot *lock_weigh_wait(JNIEnv *jni, Source source, uint64_t stamp, SampleFacts *facts)
{
    uint64_t began = stamp & ~(uint64_t)STRIDE_BITS, stride = (uint64_t)1 << (stamp & STRIDE_BITS);
    uint64_t waited = now_sigsafe() - began, interval = agent.intervals[source];
    ThreadSlot *slot = source_wanted(source) && began >= agent.started_at[source] ? java_threads_own_slot(jni) : NULL;
    if (!slot)
        return NULL;
    if (random_next_sigsafe(&slot->random) % WAITS_COUNTED_AT_ONCE == 0)
        frame_buffer.control->sources[source].passages += WAITS_COUNTED_AT_ONCE;
    *facts = (SampleFacts){ .source = source, .count = stride, .weight = waited * stride };
    if (waited >= interval)
        return slot;

    /* Short waits add up, and the one that completes an interval stands for all of it. */
    uint64_t before = slot->short_waits;
    slot->short_waits += waited;
    if (before / interval == slot->short_waits / interval)
        return NULL;
    uint64_t thinning = source == SOURCE_PARK && stride > 1 && slot->idle_parks >= MANY_IDLE_PARKS ? IDLE_THINNING : 1;
    if (random_next_sigsafe(&slot->random) % thinning != 0) {
        frame_buffer.control->sources[source].discarded++;
        return NULL;
    }
    facts->weight = interval * stride * thinning;
    facts->count = random_round_sigsafe(&slot->random, (double)facts->weight / (double)waited);
    return slot;
}

void lock_record_wait(JNIEnv *jni, ThreadSlot *slot, SampleFacts facts, jobject lock)
{
    waited_time += facts.weight;
    java_threads_check_own_name(jni, slot);
    jvmti_capture_with_class(slot, facts, (*jni)->GetObjectClass(jni, lock));
}

uint64_t lock_take_waited_time(void)
{
    return atomic_exchange(&waited_time, 0);
}

/* A virtual thread that leaves its carrier takes no trace of the monitor along. */
static void note_wait(JNIEnv *jni, bool begins)
{
    const JvmLayout *layout = &agent.layout;
    if (!virtual_fields.are_proven || !layout->running_id || !layout->monitor.awaited)
        return;
    uintptr_t own = java_threads_own_address(jni);
    uint64_t id = *(const uint64_t *)(own + layout->running_id);
    NotedWait *wait = &noted_waits[id % NOTED_WAITS];
    if (!begins) {
        atomic_compare_exchange_strong(&wait->thread_id, &id, 0);
        return;
    }
    wait->thread_id = 0;
    wait->monitor = *(const uintptr_t *)(own + layout->monitor.awaited);
    wait->thread_id = id;
}

uintptr_t lock_awaited_monitor(uint64_t thread_id)
{
    const NotedWait *wait = &noted_waits[thread_id % NOTED_WAITS];
    uintptr_t monitor = wait->thread_id == thread_id ? wait->monitor : 0;
    return wait->thread_id == thread_id ? monitor : 0;
}

static void hear(jvmtiEvent event, bool *hearing, bool wanted)
{
    if (*hearing != wanted)
        jvmti_switch_event(event, wanted);
    *hearing = wanted;
}

/* The end of a wait that is being timed must not be missed. */
static void hear_monitors(bool beginnings)
{
    beginnings = beginnings && monitors_wanted;
    hear(JVMTI_EVENT_MONITOR_CONTENDED_ENTERED, &hears_entered,
         beginnings || (monitors_wanted && monitors_awaited > 0));
    hear(JVMTI_EVENT_MONITOR_CONTENDED_ENTER, &hears_enter, beginnings);
}

static uint32_t switch_monitors(JNIEnv *jni, bool on)
{
    (void)jni;
    static const jvmtiCapabilities capability = { .can_generate_monitor_events = 1 };
    bool is_estimated = on && agent.spares_virtual_threads;
    on = on && !is_estimated;
    if (on && !monitors_wanted) {
        if ((*agent.jvmti)->AddCapabilities(agent.jvmti, &capability) != JVMTI_ERROR_NONE)
            return SOURCE_STATE_UNSUPPORTED;
        monitors_awaited = 0;
    }
    monitors_wanted = on;
    hear_monitors(slice_end != 0);
    return on ? SOURCE_STATE_ON : is_estimated ? SOURCE_STATE_ESTIMATED : SOURCE_STATE_OFF;
}

uint64_t lock_run_slices(uint64_t now)
{
    static uint64_t next_round, next_slice, random_state;
    uint32_t stride = source_wanted(SOURCE_MONITOR) || source_wanted(SOURCE_PARK) ? agent.wait_stride : 1;
    uint32_t shift = stride > 1 ? (uint32_t)smaller((uint64_t)__builtin_ctz(stride), STRIDE_BITS) : 0;
    if (shift == 0) {
        hear_monitors(true);
        stride_shift = 0;
        slice_end = ALWAYS;
        next_round = next_slice = 0;
        return UINT64_MAX;
    }
    if (slice_end == ALWAYS || now >= slice_end)
        slice_end = 0;
    if (slice_end == 0 && next_slice == 0) {
        next_round = next_round && now < next_round + ROUND ? next_round : now;
        /* Each moment of a round is timed equally often, or work with the rounds' rhythm would be miscounted. */
        next_slice = next_round + random_next_sigsafe(&random_state) % (1U << shift) * (ROUND >> shift);
        next_round += ROUND;
    }
    bool begins = slice_end == 0 && now >= next_slice;
    hear_monitors(begins || slice_end != 0);
    if (begins) {
        next_slice = 0;
        stride_shift = shift;
        slice_end = now_sigsafe() + (ROUND >> shift);
    }
    /* Waits from the slice are mostly over a moment after it, and then their event can be switched off too. */
    bool lingers = hears_entered && !hears_enter;
    return slice_end ? slice_end : lingers ? smaller(next_slice, now + ROUND / 64) : next_slice;
}

/* JVMTI's storage belongs to the Java thread, so it follows a virtual thread to another carrier. */
static void JNICALL on_contended_enter(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject monitor)
{
    (void)thread, (void)monitor;
    monitors_awaited++;
    uint64_t stamp = lock_stamp_wait();
    if (!stamp)
        monitors_awaited--;
    note_wait(jni, stamp != 0);
    (*jvmti)->SetThreadLocalStorage(jvmti, NULL, (void *)stamp);
}

static void JNICALL on_contended_entered(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject monitor)
{
    (void)thread;
    void *stamp = NULL;
    if ((*jvmti)->GetThreadLocalStorage(jvmti, NULL, &stamp) != JVMTI_ERROR_NONE || !stamp)
        return;
    (*jvmti)->SetThreadLocalStorage(jvmti, NULL, NULL);
    note_wait(jni, false);
    if ((uintptr_t)stamp >= agent.started_at[SOURCE_MONITOR])
        monitors_awaited--;
    if (!state_enter_sigsafe())
        return;
    SampleFacts facts;
    ThreadSlot *slot = lock_weigh_wait(jni, SOURCE_MONITOR, (uintptr_t)stamp, &facts);
    if (slot) {
        uint64_t entered = now_sigsafe();
        lock_record_wait(jni, slot, facts, monitor);
        frame_buffer_count_time_sigsafe(SOURCE_MONITOR, entered);
    }
    state_leave_sigsafe();
}

static void set_callbacks(jvmtiEventCallbacks *callbacks)
{
    callbacks->MonitorContendedEnter = on_contended_enter;
    callbacks->MonitorContendedEntered = on_contended_entered;
}

const SourceType monitor_source = { .needs_environment = true,
                                    .set_callbacks = set_callbacks,
                                    .switch_to = switch_monitors };
