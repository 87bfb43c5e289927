#include "agent/virtual/unmounted.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/java_lookup.h"
#include "agent/core/java_names.h"
#include "agent/core/java_threads.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/park.h"
#include "agent/virtual/fields.h"

#include <string.h>

enum { STATE_LIMIT = 128, NOT_UNMOUNTED = 0xff, ATTEMPTS = 3, MOST_LOCKED_OBJECTS = 8 };

/* Each JDK has some of these. In all other states a thread is mounted, or about to change. */
static const struct {
    const char *name;
    UnmountedState state;
} named_states[] = {
    { "STARTED", UNMOUNTED_NOT_STARTED }, { "RUNNABLE", UNMOUNTED_RUNNABLE },    { "UNPARKED", UNMOUNTED_RUNNABLE },
    { "YIELDED", UNMOUNTED_RUNNABLE },    { "UNBLOCKED", UNMOUNTED_RUNNABLE },   { "BLOCKED", UNMOUNTED_BLOCKED },
    { "PARKED", UNMOUNTED_WAITING },      { "TIMED_PARKED", UNMOUNTED_WAITING }, { "WAIT", UNMOUNTED_WAITING },
    { "TIMED_WAIT", UNMOUNTED_WAITING },
};

static uint8_t states[STATE_LIMIT];
static jfieldID state_field, continuation_field, carrier_field;

bool unmounted_prepare(JNIEnv *jni, jclass virtual_thread)
{
    memset(states, NOT_UNMOUNTED, sizeof states);
    for (size_t i = 0; i < sizeof named_states / sizeof *named_states; i++) {
        jfieldID constant = java_lookup_static(jni, virtual_thread, named_states[i].name, "I");
        if (constant)
            states[(uint32_t)(*jni)->GetStaticIntField(jni, virtual_thread, constant) % STATE_LIMIT] =
                (uint8_t)named_states[i].state;
    }
    state_field = java_lookup_field(jni, virtual_thread, "state", "I");
    continuation_field = java_lookup_field(jni, virtual_thread, "cont", "Ljdk/internal/vm/Continuation;");
    carrier_field = java_lookup_field(jni, virtual_thread, "carrierThread", "Ljava/lang/Thread;");
    return state_field && continuation_field && carrier_field;
}

jthread unmounted_carrier(JNIEnv *jni, jthread thread)
{
    return (*jni)->GetObjectField(jni, thread, carrier_field);
}

/* A higher bit is set while somebody takes its stack trace. */
static uint8_t state_of(JNIEnv *jni, jthread thread)
{
    return states[(uint32_t)(*jni)->GetIntField(jni, thread, state_field) % STATE_LIMIT];
}

static void describe(JNIEnv *jni, jthread thread, VirtualThread *facts)
{
    *facts = (VirtualThread){ heap_moment_sigsafe(), java_threads_id(jni, thread) };
    java_names_read(jni, thread, facts->name);
    jobject continuation = (*jni)->GetObjectField(jni, thread, continuation_field);
    if (!continuation)
        return;
    virtual_fields_mend(jni, continuation);
    virtual_thread_find_chunks_sigsafe(facts, reference_of_local(continuation));
    (*jni)->DeleteLocalRef(jni, continuation);
}

bool unmounted_is_blocked(JNIEnv *jni, jthread thread)
{
    return state_of(jni, thread) == UNMOUNTED_BLOCKED;
}

/* Once a collector has seen the chunk, its references have the form of fields. */
static bool lists_object(const ObjectCopy *words, uint32_t count, uintptr_t object)
{
    for (uint32_t at = 0; at < count * sizeof object; at += sizeof object)
        if (heap_number(words, at, sizeof object) == object || heap_field_sigsafe(words, at).address == object)
            return true;
    return false;
}

bool unmounted_has_locked(JNIEnv *jni, jthread thread, Reference object)
{
    uint32_t count_at = agent.layout.monitor.frozen_count, frames = agent.layout.heap.chunk_frames;
    if (!count_at || count_at >= frames || !object.address || state_of(jni, thread) == NOT_UNMOUNTED)
        return false;
    HeapMoment moment = heap_moment_sigsafe();
    jobject continuation = (*jni)->GetObjectField(jni, thread, continuation_field);
    if (continuation && agent.layout.heap.stale_bits)
        virtual_fields_mend(jni, continuation);
    ObjectCopy copy;
    bool is_read = heap_read_sigsafe(reference_of_local(continuation), &copy, virtual_fields.tail + sizeof(uint64_t));
    (*jni)->DeleteLocalRef(jni, continuation);
    Reference chunk = is_read ? heap_field_sigsafe(&copy, virtual_fields.tail) : (Reference){ 0 };
    uint32_t count =
        heap_read_sigsafe(chunk, &copy, frames) ? (uint32_t)smaller(copy.bytes[count_at], MOST_LOCKED_OBJECTS) : 0;
    return count > 0 &&
           kernel_copy_sigsafe(&copy, chunk.address + frames, count * sizeof(uint64_t)) == count * sizeof(uint64_t) &&
           lists_object(&copy, count, object.address) && heap_is_still_sigsafe(moment);
}

static SampleRecord *capture(JNIEnv *jni, jthread thread, uint8_t state, SampleFacts facts)
{
    VirtualThread described;
    describe(jni, thread, &described);
    facts.unmounted = &described;
    return capture_place_record_sigsafe(NULL, &facts, (JavaPlace){ .state = state });
}

bool unmounted_sample_if(JNIEnv *jni, jthread thread, SampleFacts facts, StillHolds *holds, const void *context)
{
    uint8_t state = state_of(jni, thread);
    SampleRecord *record = state == NOT_UNMOUNTED ? NULL : capture(jni, thread, state, facts);
    if (!record)
        return false;
    bool stands = !(record->flags & SAMPLE_HEAP_MOVED) && state_of(jni, thread) == state && holds(jni, context);
    frame_buffer_finish_sigsafe(record, stands ? CELL_COMMITTED : CELL_SKIPPED);
    return stands;
}

/* Returns false if it must be tried again. */
static bool try_sampling(JNIEnv *jni, jthread thread, uint8_t state, SampleFacts facts, bool is_last)
{
    SampleRecord *record = capture(jni, thread, state, facts);
    if (!record) {
        frame_buffer_count_drop_sigsafe(SOURCE_UNMOUNTED, facts.source == SOURCE_WALL,
                                        facts.source == SOURCE_WALL ? facts.weight : 0);
        return true;
    }
    bool holds = state_of(jni, thread) == state && (is_last || !(record->flags & SAMPLE_HEAP_MOVED));
    frame_buffer_finish_sigsafe(record, holds ? CELL_COMMITTED : CELL_SKIPPED);
    return holds;
}

bool unmounted_sample(JNIEnv *jni, jthread thread, SampleFacts facts, bool names_lock)
{
    bool is_done = false;
    uint8_t state;
    for (int attempt = 1; attempt <= ATTEMPTS && !is_done && (state = state_of(jni, thread)) != NOT_UNMOUNTED;
         attempt++) {
        char *signature = names_lock && state == UNMOUNTED_WAITING ? park_awaited_lock(jni, thread) : NULL;
        facts.class_signature = signature;
        is_done = try_sampling(jni, thread, state, facts, attempt == ATTEMPTS);
        if (signature)
            (*agent.jvmti)->Deallocate(agent.jvmti, (unsigned char *)signature);
    }
    return is_done;
}
