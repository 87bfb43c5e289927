/* Times waits for java.util.concurrent locks, by a wrapper around Unsafe.park.
 * The wrapper stays bound, because each binding leaks compiled code. While off, it only passes on. */
#include "agent/events/park.h"

#include "agent/core/binder.h"
#include "agent/core/frame_buffer.h"
#include "agent/core/libjvm.h"
#include "agent/core/other_agents.h"
#include "agent/core/source_type.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/lock.h"

/* A visiting profiler may put the JVM's own function back. Following it has to end somewhere. */
enum { BINDING_LIMIT = 16 };

typedef void JNICALL ParkFunction(JNIEnv *jni, jobject unsafe, jboolean absolute, jlong time);

static ParkFunction *jvm_park;
static jclass unsafe_class, synchronizer_class, stamped_lock_class, latch_class;
static jmethodID park_method;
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
    jthread thread;
    if ((*jni)->ExceptionCheck(jni) || (*agent.jvmti)->GetCurrentThread(agent.jvmti, &thread) != JVMTI_ERROR_NONE ||
        !thread)
        return;
    jobject blocker = (*jni)->GetObjectField(jni, thread, blocker_field);
    if (blocker && is_lock(jni, blocker))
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
    jvm_park(jni, unsafe, absolute, time);
    if (!stamp || !state_knows_threads() || !state_enter_sigsafe())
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

static jclass find_class(JNIEnv *jni, const char *name)
{
    jclass class = (*jni)->FindClass(jni, name);
    (*jni)->ExceptionClear(jni);
    return class ? (*jni)->NewGlobalRef(jni, class) : NULL;
}

static bool prepare(JNIEnv *jni)
{
    unsafe_class = find_class(jni, "jdk/internal/misc/Unsafe");
    if (!unsafe_class)
        unsafe_class = find_class(jni, "sun/misc/Unsafe");
    synchronizer_class = find_class(jni, "java/util/concurrent/locks/AbstractOwnableSynchronizer");
    stamped_lock_class = find_class(jni, "java/util/concurrent/locks/StampedLock");
    latch_class = find_class(jni, "java/util/concurrent/CountDownLatch$Sync");
    jclass thread_class = find_class(jni, "java/lang/Thread");
    if (!unsafe_class || !synchronizer_class || !stamped_lock_class || !latch_class || !thread_class)
        return false;
    park_method = (*jni)->GetMethodID(jni, unsafe_class, "park", "(ZJ)V");
    if (park_method)
        blocker_field = (*jni)->GetFieldID(jni, thread_class, "parkBlocker", "Ljava/lang/Object;");
    (*jni)->ExceptionClear(jni);
    return blocker_field != NULL;
}

/* Redefining the class moves its methods, so the way there is followed each time. Only before JDK 26 is a method's id
 * the address of a pointer to it. */
static uintptr_t bound_function(void)
{
    uintptr_t methods = agent.layout.unsafe_methods;
    uintptr_t method =
        kernel_word_sigsafe(methods ? kernel_word_sigsafe(methods) + agent.layout.park_offset : (uintptr_t)park_method);
    return kernel_word_sigsafe(method + agent.layout.native_function);
}

/* Also notices when another agent has displaced the wrapper. */
static uint32_t switch_to(JNIEnv *jni, bool on)
{
    static bool tried, usable;
    static int bindings;
    if (!on)
        return SOURCE_STATE_OFF;
    if (!tried)
        usable = agent.layout.native_function && prepare(jni);
    tried = true;
    uintptr_t bound = usable ? bound_function() : 0;
    if (!bound)
        return SOURCE_STATE_UNSUPPORTED;
    if (bound == (uintptr_t)timed_park)
        return SOURCE_STATE_ON;
    bool is_the_jvms = libjvm_contains(bound);
    if ((!is_the_jvms && !other_agents_contain(bound)) || bindings == BINDING_LIMIT)
        return SOURCE_STATE_TAKEN;
    bindings++;
    /* Another version's wrapper leads to the JVM's function, but through ours if it came later. */
    if (is_the_jvms || !jvm_park)
        jvm_park = (ParkFunction *)bound;
    static char name[] = "park", signature[] = "(ZJ)V";
    binder_bind(jni, unsafe_class, &(JNINativeMethod){ name, signature, (void *)(uintptr_t)timed_park }, 1);
    return bound_function() == (uintptr_t)timed_park ? SOURCE_STATE_ON : SOURCE_STATE_UNSUPPORTED;
}

const SourceType park_source = { .needs_environment = true, .switch_to = switch_to };
