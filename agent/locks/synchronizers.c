#include "agent/locks/synchronizers.h"

#include "agent/core/java_lookup.h"

#define LOCKS "java/util/concurrent/locks/"
#define QUEUED LOCKS "AbstractQueuedSynchronizer"
#define THREAD "Ljava/lang/Thread;"

enum { LONGEST_QUEUE = 1024 };

static jclass ownable, condition, reentrant, read_write;
static jfieldID blocker_field, owner_field, lock_field, tail_field, previous_field, waiter_field;
static uint32_t owner_offset, id_offset;

/* By way of reflection, which every release has. 0 if it is beyond what a handler copies. */
static uint32_t offset_of(JNIEnv *jni, jclass class, jfieldID field)
{
    jclass own = (*jni)->FindClass(jni, "jdk/internal/misc/Unsafe");
    (*jni)->ExceptionClear(jni);
    jclass unsafe = own ? own : (*jni)->FindClass(jni, "sun/misc/Unsafe");
    (*jni)->ExceptionClear(jni);
    jfieldID instance =
        java_lookup_static(jni, unsafe, "theUnsafe", own ? "Ljdk/internal/misc/Unsafe;" : "Lsun/misc/Unsafe;");
    jmethodID ask = instance && field
                        ? (*jni)->GetMethodID(jni, unsafe, "objectFieldOffset", "(Ljava/lang/reflect/Field;)J")
                        : NULL;
    jobject reflected = ask ? (*jni)->ToReflectedField(jni, class, field, JNI_FALSE) : NULL;
    jlong offset =
        reflected ? (*jni)->CallLongMethod(jni, (*jni)->GetStaticObjectField(jni, unsafe, instance), ask, reflected)
                  : 0;
    offset = (*jni)->ExceptionCheck(jni) ? 0 : offset;
    (*jni)->ExceptionClear(jni);
    return offset > 0 && offset <= OBJECT_COPY_BYTES - (jlong)sizeof offset ? (uint32_t)offset : 0;
}

static void find_queue_fields(JNIEnv *jni)
{
    jclass node = java_lookup_initialised(jni, QUEUED "$Node");
    condition = java_lookup_initialised(jni, QUEUED "$ConditionObject");
    lock_field = java_lookup_field(jni, condition, "this$0", "L" QUEUED ";");
    tail_field = java_lookup_field(jni, java_lookup_initialised(jni, QUEUED), "tail", "L" QUEUED "$Node;");
    previous_field = java_lookup_field(jni, node, "prev", "L" QUEUED "$Node;");
    waiter_field = java_lookup_field(jni, node, "waiter", THREAD);
    waiter_field = waiter_field ? waiter_field : java_lookup_field(jni, node, "thread", THREAD);
    condition = lock_field && tail_field && previous_field && waiter_field ? condition : NULL;
}

bool synchronizers_prepare(JNIEnv *jni)
{
    static bool has_looked;
    if (!has_looked) {
        jclass thread = java_lookup_initialised(jni, "java/lang/Thread");
        ownable = java_lookup_initialised(jni, LOCKS "AbstractOwnableSynchronizer");
        reentrant = java_lookup_initialised(jni, LOCKS "ReentrantLock$Sync");
        read_write = java_lookup_initialised(jni, LOCKS "ReentrantReadWriteLock$Sync");
        blocker_field = java_lookup_field(jni, thread, "parkBlocker", "Ljava/lang/Object;");
        owner_field = java_lookup_field(jni, ownable, "exclusiveOwnerThread", THREAD);
        find_queue_fields(jni);
        owner_offset = offset_of(jni, ownable, owner_field);
        id_offset = offset_of(jni, thread, java_lookup_field(jni, thread, "tid", "J"));
    }
    has_looked = true;
    return blocker_field && owner_field && reentrant && read_write;
}

jthread synchronizer_owner(JNIEnv *jni, jobject synchronizer)
{
    return (*jni)->GetObjectField(jni, synchronizer, owner_field);
}

static bool is_queued(JNIEnv *jni, jobject synchronizer, jthread thread)
{
    jobject node = (*jni)->GetObjectField(jni, synchronizer, tail_field);
    bool found = false;
    for (int step = 0; node; step++) {
        jthread waiter = (*jni)->GetObjectField(jni, node, waiter_field);
        found = waiter && (*jni)->IsSameObject(jni, waiter, thread);
        jobject previous = found || step == LONGEST_QUEUE ? NULL : (*jni)->GetObjectField(jni, node, previous_field);
        (*jni)->DeleteLocalRef(jni, waiter);
        (*jni)->DeleteLocalRef(jni, node);
        node = previous;
    }
    return found;
}

/* Latches and semaphores are synchronizers too, but never have an owner. */
static bool is_exclusive(JNIEnv *jni, jobject blocker)
{
    if (!(*jni)->IsInstanceOf(jni, blocker, ownable))
        return false;
    jthread owner = synchronizer_owner(jni, blocker);
    (*jni)->DeleteLocalRef(jni, owner);
    return owner || (*jni)->IsInstanceOf(jni, blocker, reentrant) || (*jni)->IsInstanceOf(jni, blocker, read_write);
}

jobject synchronizer_awaited(JNIEnv *jni, jthread thread, bool *retakes)
{
    jobject blocker = (*jni)->GetObjectField(jni, thread, blocker_field);
    if (!blocker)
        return NULL;
    *retakes = condition && (*jni)->IsInstanceOf(jni, blocker, condition);
    jobject lock = *retakes ? (*jni)->GetObjectField(jni, blocker, lock_field) : blocker;
    if (*retakes)
        (*jni)->DeleteLocalRef(jni, blocker);
    if (lock && (*retakes ? is_queued(jni, lock, thread) : is_exclusive(jni, lock)))
        return lock;
    (*jni)->DeleteLocalRef(jni, lock);
    return NULL;
}

bool synchronizer_locate(jobject synchronizer, uint64_t owner_id, HeldLock *lock)
{
    static bool is_proven;
    if (!owner_offset || !id_offset || !heap_layout_is_readable_sigsafe())
        return false;
    lock->moment = heap_moment_sigsafe();
    lock->synchronizer = reference_of_local(synchronizer);
    lock->owner_offset = owner_offset;
    lock->id_offset = id_offset;
    return is_proven = is_proven || held_lock_owner_id_sigsafe(lock) == owner_id;
}
