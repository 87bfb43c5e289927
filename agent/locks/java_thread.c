#include "agent/locks/java_thread.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/java_names.h"
#include "agent/core/java_threads.h"
#include "agent/core/monitors.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/virtual/census.h"
#include "agent/virtual/churn.h"
#include "agent/virtual/containers.h"

#include <inttypes.h>
#include <stdio.h>

/* Lower ids are HotSpot's marks. */
enum { FIRST_THREAD_ID = 3 };

bool java_thread_may_be_virtual(void)
{
    return frame_buffer.control->takes_census && virtual_fields.are_proven;
}

JavaThread java_thread_in_slot(const ThreadSlot *slot)
{
    VirtualThread mounted;
    if (slot->is_carrier && virtual_fields.are_proven && virtual_thread_find_sigsafe(slot, &mounted))
        return (JavaThread){ mounted.id, slot->key, true };
    return (JavaThread){ slot->java_id, slot->key };
}

static uint32_t slot_key_of(JNIEnv *jni, jthread platform_thread)
{
    static uint32_t last; /* threads mostly come in the order of their slots */
    uint32_t id = (uint32_t)java_threads_id(jni, platform_thread), slots = threads.used;
    for (uint32_t step = 0; step < slots; step++) {
        const ThreadSlot *slot = &threads.slots[last = (last + 1) % slots];
        if (slot->java_id == id && slot->java_thread)
            return slot->key;
    }
    return 0;
}

JavaThread java_thread_of_object(JNIEnv *jni, jthread thread)
{
    uint64_t id = java_threads_id(jni, thread);
    if (!java_thread_may_be_virtual() || !census_is_virtual(jni, thread))
        return (JavaThread){ (uint32_t)id, slot_key_of(jni, thread) };
    jthread carrier = unmounted_carrier(jni, thread);
    JavaThread found = { id, carrier ? slot_key_of(jni, carrier) : 0, true, (*jni)->NewGlobalRef(jni, thread) };
    (*jni)->DeleteLocalRef(jni, carrier);
    return found;
}

void java_thread_clear(JNIEnv *jni, JavaThread *thread)
{
    if (thread->object)
        (*jni)->DeleteGlobalRef(jni, thread->object);
    *thread = (JavaThread){ 0 };
}

typedef struct {
    VirtualVisitor *visit;
    void *context;
} Visit;

static bool visit_if_virtual(JNIEnv *jni, jthread thread, double stands_for, void *context)
{
    const Visit *visit = context;
    if (!census_is_virtual(jni, thread))
        return false;
    visit->visit(jni, thread, stands_for, visit->context);
    return true;
}

void java_thread_visit_virtual(JNIEnv *jni, double wanted, VirtualVisitor *visit, void *context)
{
    static double last_total;
    static uint64_t random_state;
    if (!java_thread_may_be_virtual() || (*jni)->PushLocalFrame(jni, 32) != JNI_OK)
        return;
    ContainerVisit plan = {
        visit_if_virtual, &(Visit){ visit, context },         wanted > 0 ? wanted / (last_total + 1) : 1,
        wanted == 0,      random_next_sigsafe(&random_state), churn_next_id(jni)
    };
    last_total = containers_visit(jni, &plan);
    (*jni)->PopLocalFrame(jni, NULL);
}

static void take_if_wanted(JNIEnv *jni, jthread thread, double stands_for, void *context)
{
    (void)stands_for;
    JavaThread *wanted = context;
    if (!wanted->object && java_threads_id(jni, thread) == wanted->id)
        wanted->object = (*jni)->NewGlobalRef(jni, thread);
}

typedef struct {
    Reference object;
    JavaThread *found;
} OwnerSearch;

static void take_if_owner(JNIEnv *jni, jthread thread, double stands_for, void *context)
{
    (void)stands_for;
    const OwnerSearch *search = context;
    if (!search->found->id && unmounted_has_locked(jni, thread, search->object))
        *search->found = java_thread_of_object(jni, thread);
}

JavaThread java_thread_owning(JNIEnv *jni, uintptr_t monitor)
{
    JavaThread found = { 0 };
    uint64_t owner = monitor_owner_sigsafe(monitor);
    Reference object = owner == ANONYMOUS_OWNER ? monitor_object_sigsafe(monitor) : (Reference){ 0 };
    threads_lock();
    for (uint32_t index = 0; index < threads.used && !found.slot_key; index++)
        if (monitor_is_owned_by_sigsafe(owner, object, &threads.slots[index]))
            found = java_thread_in_slot(&threads.slots[index]);
    threads_unlock();
    if (!found.slot_key && agent.layout.running_id && owner >= FIRST_THREAD_ID && java_thread_may_be_virtual())
        found = (JavaThread){ owner, .is_virtual = true };
    if (found.is_virtual && found.id)
        java_thread_visit_virtual(jni, 0, take_if_wanted, &found);
    else if (!found.slot_key && object.address && agent.layout.monitor.frozen_count)
        java_thread_visit_virtual(jni, 0, take_if_owner, &(OwnerSearch){ object, &found });
    return found;
}

void java_thread_name(JNIEnv *jni, const JavaThread *thread, char name[THREAD_NAME_LIMIT])
{
    const ThreadSlot *slot = thread->is_virtual ? NULL : threads_by_key_sigsafe(thread->slot_key);
    if (slot)
        thread_name_get_sigsafe(&slot->name, name);
    if (thread->object)
        java_names_read(jni, thread->object, name);
    if (thread->is_virtual && thread->id && !*name)
        (void)snprintf(name, THREAD_NAME_LIMIT, "virtual #%" PRIu64, thread->id);
}

/* Returns its record if the thread has stayed where it was meanwhile. The table's lock is held. */
static SampleRecord *copy_stack(const JavaThread *thread, const SampleFacts *facts, SampleOutcome *outcome)
{
    const ThreadSlot *slot = threads_by_key_sigsafe(thread->slot_key);
    if (!slot || !slot->java_thread)
        return NULL;
    JavaPlace place = thread_place_sigsafe(slot);
    if (place.state == agent.layout.state_in_java) {
        *outcome = THREAD_IN_JAVA;
        return NULL;
    }
    SampleRecord *record = place.anchor.sp ? capture_place_record_sigsafe(slot, facts, place) : NULL;
    atomic_thread_fence(memory_order_acquire);
    JavaPlace after = thread_place_sigsafe(slot);
    if (!record || (after.state == place.state && anchors_equal(&after.anchor, &place.anchor) &&
                    !(record->flags & SAMPLE_HEAP_MOVED) && java_thread_in_slot(slot).id == thread->id))
        return record;
    frame_buffer_finish_sigsafe(record, CELL_SKIPPED);
    *outcome = THREAD_IN_JAVA;
    return NULL;
}

SampleOutcome java_thread_sample(JNIEnv *jni, const JavaThread *thread, SampleFacts facts, StillHolds *holds,
                                 const void *context)
{
    if (thread->object && unmounted_sample_if(jni, thread->object, facts, holds, context))
        return THREAD_SAMPLED;
    SampleOutcome outcome = THREAD_MISSED;
    threads_lock();
    SampleRecord *record = copy_stack(thread, &facts, &outcome);
    threads_unlock();
    if (!record)
        return outcome;
    bool stands = holds(jni, context);
    frame_buffer_finish_sigsafe(record, stands ? CELL_COMMITTED : CELL_SKIPPED);
    return stands ? THREAD_SAMPLED : THREAD_MISSED;
}
