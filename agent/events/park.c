/* Times waits for java.util.concurrent locks, by a wrapper around Unsafe.park. */
#include "agent/events/park.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/java_lookup.h"
#include "agent/core/java_threads.h"
#include "agent/core/source_type.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/core/unsafe_methods.h"
#include "agent/events/lock.h"

typedef void JNICALL ParkFunction(JNIEnv *jni, jobject unsafe, jboolean absolute, jlong time);

static ParkFunction timed_park;
static UnsafeWrapper wrapper = { UNSAFE_PARK, "(ZJ)V", (AnyFunction *)timed_park };
static jclass synchronizer_class, stamped_lock_class, latch_class;
static jfieldID blocker_field;

/* Conditions, futures and latches wait for work, not for a lock. */
static bool is_lock(JNIEnv *jni, jobject blocker)
{
    if ((*jni)->IsInstanceOf(jni, blocker, synchronizer_class))
        return !(*jni)->IsInstanceOf(jni, blocker, latch_class);
    return (*jni)->IsInstanceOf(jni, blocker, stamped_lock_class);
}

static void record_wait(JNIEnv *jni, ThreadSlot *slot, SampleFacts facts)
{
    /* Not JVMTI's answer: a virtual thread can act as its carrier for a moment, and then the blocker is there. */
    jthread thread = (*jni)->ExceptionCheck(jni) ? NULL : java_threads_current(jni);
    if (!thread)
        return;
    jobject blocker = (*jni)->GetObjectField(jni, thread, blocker_field);
    bool is_idle = !blocker || !is_lock(jni, blocker);
    slot->idle_parks = is_idle ? (uint8_t)smaller(slot->idle_parks + 1U, UINT8_MAX) : 0;
    if (!is_idle)
        lock_record_wait(jni, slot, facts, blocker);
    else
        frame_buffer.control->sources[SOURCE_PARK].discarded++;
}

char *park_awaited_lock(JNIEnv *jni, jthread thread)
{
    char *signature = NULL;
    jobject blocker = blocker_field ? (*jni)->GetObjectField(jni, thread, blocker_field) : NULL;
    jclass class = blocker && is_lock(jni, blocker) ? (*jni)->GetObjectClass(jni, blocker) : NULL;
    if (class)
        (*agent.jvmti)->GetClassSignature(agent.jvmti, class, &signature, NULL);
    (*jni)->DeleteLocalRef(jni, class);
    (*jni)->DeleteLocalRef(jni, blocker);
    return signature;
}

static void JNICALL timed_park(JNIEnv *jni, jobject unsafe, jboolean absolute, jlong time)
{
    /* A thread may only be given a slot while its end is sure to be announced. */
    uint64_t stamp = source_wanted(SOURCE_PARK) && state_knows_threads() ? lock_stamp_wait() : 0;
    if (!stamp) {
        /* As a tail call, it does not come back to this page, which is cold by then. */
        ((ParkFunction *)wrapper.original)(jni, unsafe, absolute, time);
        return;
    }
    ((ParkFunction *)wrapper.original)(jni, unsafe, absolute, time);
    if (!state_knows_threads() || !state_enter_sigsafe())
        return;
    SampleFacts facts;
    ThreadSlot *slot = lock_weigh_wait(jni, SOURCE_PARK, stamp, &facts);
    if (slot) {
        uint64_t entered = now_sigsafe();
        record_wait(jni, slot, facts);
        frame_buffer_count_time_sigsafe(SOURCE_PARK, entered);
    }
    state_leave_sigsafe();
}

static bool prepare(JNIEnv *jni)
{
    synchronizer_class = java_lookup_initialised(jni, "java/util/concurrent/locks/AbstractOwnableSynchronizer");
    stamped_lock_class = java_lookup_initialised(jni, "java/util/concurrent/locks/StampedLock");
    latch_class = java_lookup_initialised(jni, "java/util/concurrent/CountDownLatch$Sync");
    if (synchronizer_class && stamped_lock_class && latch_class)
        blocker_field = java_lookup_field(jni, java_lookup_initialised(jni, "java/lang/Thread"), "parkBlocker",
                                          "Ljava/lang/Object;");
    return blocker_field != NULL;
}

static uint32_t switch_to(JNIEnv *jni, bool on)
{
    static bool tried, usable;
    if (!on)
        return SOURCE_STATE_OFF;
    usable = tried ? usable : prepare(jni);
    tried = true;
    return usable ? unsafe_wrap(jni, &wrapper) : SOURCE_STATE_UNSUPPORTED;
}

const SourceType park_source = { .needs_environment = true, .switch_to = switch_to };
