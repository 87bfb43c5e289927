/* Samples allocations through HotSpot's own sampler (JDK 11 and later), for their own sake and for the live heap.
 * Where there is none, or it would slow virtual threads down, heap_wrapper.h stands in for the first of those. */
#include "agent/core/counters.h"
#include "agent/core/frame_buffer.h"
#include "agent/core/java_threads.h"
#include "agent/core/jvmti_switch.h"
#include "agent/core/source_type.h"
#include "agent/core/system.h"
#include "agent/events/heap_wrapper.h"
#include "agent/events/live.h"
#include "agent/events/sample_distance.h"

enum { HOTSPOT_DEFAULT_INTERVAL = 512 << 10, FIRST_JVMTI_WITH_SAMPLER = 11 };

static _Atomic uint64_t interval_in_force = HOTSPOT_DEFAULT_INTERVAL;
static _Atomic bool sampling;
static uint32_t sampler_state;

/* A thread draws its first sample from the interval in force as it starts. */
static void note_interval(ThreadSlot *slot)
{
    slot->alloc_interval = interval_in_force;
}

static void set_interval(uint64_t interval)
{
    if ((*agent.jvmti)->SetHeapSamplingInterval(agent.jvmti, (jint)interval) == JVMTI_ERROR_NONE)
        interval_in_force = interval;
}

static void prepare(JNIEnv *jni)
{
    sample_distance_prove(java_threads_own_address(jni), interval_in_force);
}

static uint32_t switch_sampler(bool on)
{
    jvmtiEnv *jvmti = agent.jvmti;
    static const jvmtiCapabilities capability = { .can_generate_sampled_object_alloc_events = 1 };
    if (!on) {
        /* Only one agent can hold the capability, so it goes back when it is not in use. */
        if (sampling) {
            jvmti_switch_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, false);
            set_interval(HOTSPOT_DEFAULT_INTERVAL);
            (*jvmti)->RelinquishCapabilities(jvmti, &capability);
        }
        sampling = false;
        return SOURCE_STATE_OFF;
    }
    if (jvmti_major_version() < FIRST_JVMTI_WITH_SAMPLER)
        return SOURCE_STATE_UNSUPPORTED;
    if (!sampling && (*jvmti)->AddCapabilities(jvmti, &capability) != JVMTI_ERROR_NONE)
        return SOURCE_STATE_TAKEN;
    set_interval(smaller(agent.intervals[SOURCE_ALLOC], INT32_MAX));
    if (!sampling)
        jvmti_switch_event(JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, true);
    sampling = true;
    return SOURCE_STATE_ON;
}

/* 1 - exp(-x) with no libm: the series for a small part of x, doubled back up. */
static double chance_of_sample(double x)
{
    int halvings = 0;
    for (; x > 0x1p-10; halvings++)
        x /= 2;
    double chance = x * (1 - x / 2 * (1 - x / 3));
    for (; halvings > 0; halvings--)
        chance *= 2 - chance;
    return chance;
}

static void draw_next_sample(JNIEnv *jni, ThreadSlot *slot)
{
    slot->alloc_interval = interval_in_force;
    if (sampling)
        sample_distance_redraw(java_threads_own_address(jni), slot->alloc_interval, &slot->random);
}

static void on_java_thread(JNIEnv *jni, ThreadSlot *slot)
{
    if (sampling)
        sample_distance_prove(java_threads_own_address(jni), interval_in_force);
    draw_next_sample(jni, slot);
}

static void JNICALL on_sample(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass class, jlong size)
{
    (void)jvmti, (void)thread;
    if (size <= 0 || live_is_own_allocation(jni) || !state_enter_sigsafe())
        return;
    uint64_t entered = now_sigsafe();
    frame_buffer_prefetch_sigsafe();
    ThreadSlot *slot = java_threads_self(jni);
    /* The live heap allocates an object of its own now and then. */
    if (slot && !slot->in_alloc_sample) {
        slot->in_alloc_sample = true;
        /* The distance to this sample was drawn at the previous one, from the interval of then. */
        double objects = 1 / chance_of_sample((double)size / (double)slot->alloc_interval);
        SampleFacts facts = { .source = SOURCE_ALLOC };
        facts.count = random_round_sigsafe(&slot->random, objects);
        facts.weight = random_round_sigsafe(&slot->random, objects * (double)size);
        facts.object_id = live_track(jni, object, facts.count, facts.weight, &slot->random);
        jvmti_capture_with_class(slot, facts, class);
        draw_next_sample(jni, slot);
        slot->in_alloc_sample = false;
    }
    frame_buffer_count_time_sigsafe(SOURCE_ALLOC, entered);
    state_leave_sigsafe();
}

/* HotSpot runs its sampler for each new TLAB, at any interval. Not every pause brings a new count. */
static void count_tlabs(void)
{
    static uint64_t last;
    if (!sampling || !state_enter_sigsafe())
        return;
    uint64_t fills = counter_read(agent.layout.pauses.tlab_fills);
    if (fills != last)
        frame_buffer.control->sources[SOURCE_ALLOC].passages += fills;
    last = fills;
    state_leave_sigsafe();
}

static void on_collection(void)
{
    heap_wrapper_collection_started();
    count_tlabs();
}

static void set_callbacks(jvmtiEventCallbacks *callbacks)
{
    callbacks->SampledObjectAlloc = on_sample;
}

static uint32_t switch_alloc(JNIEnv *jni, bool on)
{
    (void)jni;
    bool is_wanted = on || (agent.open && source_wanted(SOURCE_LIVE));
    sampler_state = switch_sampler(is_wanted && !agent.spares_virtual_threads);
    sampler_state = is_wanted && agent.spares_virtual_threads ? SOURCE_STATE_SUSPENDED : sampler_state;
    bool wraps = on && (sampler_state == SOURCE_STATE_SUSPENDED || sampler_state == SOURCE_STATE_UNSUPPORTED);
    uint32_t wrapper_state = heap_wrapper_switch(wraps);
    return wraps ? wrapper_state : sampler_state;
}

/* Its row comes after that of the allocations. */
static uint32_t switch_live(JNIEnv *jni, bool on)
{
    live_switch(jni, on && sampler_state == SOURCE_STATE_ON);
    return on ? sampler_state : SOURCE_STATE_OFF;
}

const SourceType alloc_source = {
    .needs_environment = true,
    .set_callbacks = set_callbacks,
    .prepare = prepare,
    .switch_to = switch_alloc,
    .thread_added = note_interval,
    .java_thread_started = on_java_thread,
    .java_thread_ends = heap_wrapper_java_thread_ends,
    .finish_records = heap_wrapper_finish_records,
    .collection_started = on_collection,
};

const SourceType live_source = {
    .needs_environment = true,
    .switch_to = switch_live,
    .maintain = live_maintain,
    .collection_started = live_note_pause,
};
