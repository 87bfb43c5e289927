#include "park.h"

#include "frame_buffer.h"
#include "jvm_worker.h"
#include "jvmti_switch.h"
#include "libjvm.h"
#include "lock.h"
#include "system.h"

/* A visiting profiler may put the JVM's own function back. Following it has to end somewhere. */
enum { BINDING_LIMIT = 16 };

typedef void JNICALL ParkFunction(JNIEnv *jni, jobject unsafe, jboolean absolute, jlong time);

static ParkFunction *jvm_park;
static jclass unsafe_class, binder_class, synchronizer_class, stamped_lock_class, latch_class;
static jmethodID park_method;
static jfieldID blocker_field;

/* Conditions, futures and latches wait for work, not for a lock. */
static bool is_lock(JNIEnv *jni, jobject blocker)
{
    if ((*jni)->IsInstanceOf(jni, blocker, synchronizer_class))
        return !(*jni)->IsInstanceOf(jni, blocker, latch_class);
    return (*jni)->IsInstanceOf(jni, blocker, stamped_lock_class);
}

static void record_wait(JNIEnv *jni, const ThreadSlot *slot, SampleFacts facts)
{
    jthread thread;
    if ((*jni)->ExceptionCheck(jni) || (*agent.jvmti)->GetCurrentThread(agent.jvmti, &thread) != JVMTI_ERROR_NONE ||
        !thread)
        return;
    jobject blocker = (*jni)->GetObjectField(jni, thread, blocker_field);
    if (blocker && is_lock(jni, blocker))
        jvmti_capture_with_class(slot, facts, (*jni)->GetObjectClass(jni, blocker));
}

static void JNICALL timed_park(JNIEnv *jni, jobject unsafe, jboolean absolute, jlong time)
{
    /* A thread may only be given a slot while its end is sure to be announced. */
    uint64_t stamp = source_wanted(SOURCE_PARK) && jvm_worker_knows_threads() ? lock_stamp_wait() : 0;
    jvm_park(jni, unsafe, absolute, time);
    if (!stamp || !jvm_worker_knows_threads() || !state_enter_sigsafe())
        return;
    SampleFacts facts;
    const ThreadSlot *slot = lock_weigh_wait(jni, SOURCE_PARK, stamp, &facts);
    if (slot) {
        uint64_t entered = now_sigsafe();
        record_wait(jni, slot, facts);
        frame_buffer_count_time_sigsafe(SOURCE_PARK, entered);
    }
    state_leave_sigsafe();
}

static void register_native(JNIEnv *jni, jclass class, const char *name, const char *signature, uintptr_t code)
{
    JNINativeMethod method = { (char *)(uintptr_t)name, (char *)(uintptr_t)signature, (void *)code };
    (*jni)->RegisterNatives(jni, class, &method, 1);
}

/* The JVM warns in the application's log unless the caller's caller belongs to the boot loader.
 * So the binder's outer() calls its inner(), and that binds. */
static void JNICALL binder_inner(JNIEnv *jni, jclass binder)
{
    (void)binder;
    register_native(jni, unsafe_class, "park", "(ZJ)V", (uintptr_t)timed_park);
}

static void call_binder(JNIEnv *jni, const char *name)
{
    jmethodID method = (*jni)->GetStaticMethodID(jni, binder_class, name, "()V");
    if (method)
        (*jni)->CallStaticVoidMethod(jni, binder_class, method);
    (*jni)->ExceptionClear(jni);
}

static void JNICALL binder_outer(JNIEnv *jni, jclass binder)
{
    (void)binder;
    call_binder(jni, "inner");
}

static jclass keep(JNIEnv *jni, jclass class)
{
    (*jni)->ExceptionClear(jni);
    return class ? (*jni)->NewGlobalRef(jni, class) : NULL;
}

static jclass find_class(JNIEnv *jni, const char *name)
{
    return keep(jni, (*jni)->FindClass(jni, name));
}

static bool define_binder(JNIEnv *jni)
{
    /* final class sidelight.ParkBinder { private static native void outer(), inner(); } */
    static const char class_file[] = "\xca\xfe\xba\xbe\0\0\0\x34"
                                     "\0\x08" /* seven constants */
                                     "\x01\0\x14sidelight/ParkBinder\x07\0\x01"
                                     "\x01\0\x10java/lang/Object\x07\0\x03"
                                     "\x01\0\x05outer\x01\0\x05inner\x01\0\x03()V"
                                     "\0\x30\0\x02\0\x04\0\0\0\0" /* flags, names, no interface or field */
                                     "\0\x02\x01\x0a\0\x05\0\x07\0\0\x01\x0a\0\x06\0\x07\0\0" /* methods */
                                     "\0\0";
    binder_class = keep(jni, (*jni)->DefineClass(jni, NULL, NULL, (const jbyte *)class_file, sizeof class_file - 1));
    if (!binder_class)
        return false;
    register_native(jni, binder_class, "outer", "()V", (uintptr_t)binder_outer);
    (*jni)->ExceptionClear(jni);
    register_native(jni, binder_class, "inner", "()V", (uintptr_t)binder_inner);
    (*jni)->ExceptionClear(jni);
    return true;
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
    return blocker_field && define_binder(jni);
}

static uintptr_t bound_function(void)
{
    uintptr_t method = 0, function = 0;
    kernel_copy_sigsafe(&method, (uintptr_t)park_method, sizeof method);
    kernel_copy_sigsafe(&function, method + agent.layout.native_function, sizeof function);
    return function;
}

uint32_t park_switch(JNIEnv *jni, bool on)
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
    if (!libjvm_contains(bound) || bindings == BINDING_LIMIT)
        return SOURCE_STATE_TAKEN;
    bindings++;
    jvm_park = (ParkFunction *)bound;
    call_binder(jni, "outer");
    return bound_function() == (uintptr_t)timed_park ? SOURCE_STATE_ON : SOURCE_STATE_UNSUPPORTED;
}
