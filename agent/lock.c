#include "lock.h"

#include "frame_buffer.h"
#include "java_threads.h"
#include "jvmti_switch.h"
#include "system.h"

ThreadSlot *lock_weigh_wait(JNIEnv *jni, Source source, uint64_t began, SampleFacts *facts)
{
    uint64_t waited = now_sigsafe() - began, interval = agent.intervals[source];
    ThreadSlot *slot = source_wanted(source) && began >= agent.started_at[source] ? java_threads_self(jni) : NULL;
    if (!slot)
        return NULL;
    *facts = (SampleFacts){ .source = source, .count = 1, .weight = waited };
    if (waited >= interval)
        return slot;
    /* Short waits add up, and the one that completes an interval stands for all of it. */
    uint64_t before = slot->short_waits;
    slot->short_waits += waited;
    if (before / interval == slot->short_waits / interval)
        return NULL;
    facts->weight = interval;
    facts->count = random_round_sigsafe(&slot->random, (double)interval / (double)waited);
    return slot;
}

uint32_t lock_switch_monitors(bool on)
{
    static bool enabled;
    if (on != enabled) {
        jvmtiCapabilities capability = { .can_generate_monitor_events = 1 };
        if (on && (*agent.jvmti)->AddCapabilities(agent.jvmti, &capability) != JVMTI_ERROR_NONE)
            return SOURCE_STATE_UNSUPPORTED;
        jvmti_switch_event(JVMTI_EVENT_MONITOR_CONTENDED_ENTERED, on);
        jvmti_switch_event(JVMTI_EVENT_MONITOR_CONTENDED_ENTER, on);
        enabled = on;
    }
    return on ? SOURCE_STATE_ON : SOURCE_STATE_OFF;
}

/* JVMTI's storage belongs to the Java thread, so it follows a virtual thread to another carrier. */
void JNICALL lock_on_contended_enter(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject monitor)
{
    (void)jni, (void)thread, (void)monitor;
    (*jvmti)->SetThreadLocalStorage(jvmti, NULL, (void *)now_sigsafe());
}

void JNICALL lock_on_contended_entered(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject monitor)
{
    (void)thread;
    void *began = NULL;
    if ((*jvmti)->GetThreadLocalStorage(jvmti, NULL, &began) != JVMTI_ERROR_NONE || !began)
        return;
    (*jvmti)->SetThreadLocalStorage(jvmti, NULL, NULL);
    if (!state_enter_sigsafe())
        return;
    uint64_t entered = now_sigsafe();
    SampleFacts facts;
    const ThreadSlot *slot = lock_weigh_wait(jni, SOURCE_MONITOR, (uintptr_t)began, &facts);
    if (slot)
        jvmti_capture_with_class(slot, facts, (*jni)->GetObjectClass(jni, monitor));
    frame_buffer_count_time_sigsafe(entered);
    state_leave_sigsafe();
}
