#include "agent/locks/synchronizers.h"

#include "agent/core/java_lookup.h"
#include "agent/core/java_threads.h"

#define LOCKS "java/util/concurrent/locks/"
#define QUEUE_NAMES(name) \
    LOCKS name, "L" LOCKS name ";", LOCKS name "$ConditionObject", LOCKS name "$Node", "L" LOCKS name "$Node;"
#define THREAD "Ljava/lang/Thread;"

enum { LONGEST_QUEUE = 1024 };

typedef struct {
    const char *name, *signature, *condition_name, *node_name, *node_signature;
    jclass class, condition; /* NULL unless all fields were found */
    jfieldID lock, tail, previous, waiter;
} QueueType;

static QueueType queue_types[] = { { QUEUE_NAMES("AbstractQueuedSynchronizer") },
                                   { QUEUE_NAMES("AbstractQueuedLongSynchronizer") } };
enum { QUEUE_TYPES = sizeof queue_types / sizeof *queue_types };

static jclass ownable, reentrant, read_write, system_class;
static jfieldID blocker_field, owner_field;
static jmethodID identity_hash;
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

static void find_queue_fields(JNIEnv *jni, QueueType *type)
{
    jclass class = java_lookup_initialised(jni, type->name), node = java_lookup_initialised(jni, type->node_name);
    jclass condition = java_lookup_initialised(jni, type->condition_name);
    type->lock = java_lookup_field(jni, condition, "this$0", type->signature);
    type->tail = java_lookup_field(jni, class, "tail", type->node_signature);
    type->previous = java_lookup_field(jni, node, "prev", type->node_signature);
    type->waiter = java_lookup_field(jni, node, "waiter", THREAD);
    type->waiter = type->waiter ? type->waiter : java_lookup_field(jni, node, "thread", THREAD);
    if (type->lock && type->tail && type->previous && type->waiter) {
        type->class = class;
        type->condition = condition;
    }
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
        for (QueueType *type = queue_types; type < queue_types + QUEUE_TYPES; type++)
            find_queue_fields(jni, type);
        system_class = java_lookup_initialised(jni, "java/lang/System");
        identity_hash = (*jni)->GetStaticMethodID(jni, system_class, "identityHashCode", "(Ljava/lang/Object;)I");
        owner_offset = offset_of(jni, ownable, owner_field);
        id_offset = offset_of(jni, thread, java_lookup_field(jni, thread, "tid", "J"));
    }
    has_looked = true;
    return identity_hash && blocker_field && owner_field && reentrant && read_write;
}

jthread synchronizer_owner(JNIEnv *jni, jobject synchronizer)
{
    return (*jni)->GetObjectField(jni, synchronizer, owner_field);
}

/* A local reference to that thread's place in the queue, or NULL. */
static jobject find_node(JNIEnv *jni, const QueueType *type, jobject synchronizer, uint64_t thread_id)
{
    jobject node = (*jni)->GetObjectField(jni, synchronizer, type->tail);
    for (int step = 0; node; step++) {
        jthread waiter = (*jni)->GetObjectField(jni, node, type->waiter);
        bool is_own = waiter && (uint32_t)java_threads_id(jni, waiter) == (uint32_t)thread_id;
        (*jni)->DeleteLocalRef(jni, waiter);
        if (is_own)
            break;
        jobject previous = step == LONGEST_QUEUE ? NULL : (*jni)->GetObjectField(jni, node, type->previous);
        (*jni)->DeleteLocalRef(jni, node);
        node = previous;
    }
    return node;
}

uint32_t synchronizer_wait_id(JNIEnv *jni, jobject synchronizer, uint64_t thread_id)
{
    jobject node = NULL;
    for (const QueueType *type = queue_types; type < queue_types + QUEUE_TYPES; type++)
        if (type->class && (*jni)->IsInstanceOf(jni, synchronizer, type->class))
            node = find_node(jni, type, synchronizer, thread_id);
    jint hash = node ? (*jni)->CallStaticIntMethod(jni, system_class, identity_hash, node) : 0;
    (*jni)->ExceptionClear(jni);
    (*jni)->DeleteLocalRef(jni, node);
    return (uint32_t)hash;
}

/* Readers leave no owner. */
static bool may_be_held(JNIEnv *jni, jobject lock)
{
    jthread owner = synchronizer_owner(jni, lock);
    (*jni)->DeleteLocalRef(jni, owner);
    return owner || (*jni)->IsInstanceOf(jni, lock, read_write);
}

/* While the lock is free, a signalled thread lacks only a core. On a busy machine, most of a pool's idle workers do. */
static jobject lock_to_retake(JNIEnv *jni, const QueueType *type, jobject condition, jthread thread)
{
    jobject lock = (*jni)->GetObjectField(jni, condition, type->lock);
    jobject node = lock && may_be_held(jni, lock) ? find_node(jni, type, lock, java_threads_id(jni, thread)) : NULL;
    (*jni)->DeleteLocalRef(jni, node ? node : lock);
    return node ? lock : NULL;
}

/* Latches and semaphores are synchronizers too, but never have an owner. */
static bool is_exclusive(JNIEnv *jni, jobject blocker)
{
    return (*jni)->IsInstanceOf(jni, blocker, ownable) &&
           ((*jni)->IsInstanceOf(jni, blocker, reentrant) || may_be_held(jni, blocker));
}

jobject synchronizer_awaited(JNIEnv *jni, jthread thread, bool *retakes)
{
    jobject blocker = (*jni)->GetObjectField(jni, thread, blocker_field);
    if (!blocker)
        return NULL;
    const QueueType *type = queue_types;
    while (type < queue_types + QUEUE_TYPES &&
           !(type->condition && (*jni)->IsInstanceOf(jni, blocker, type->condition)))
        type++;
    *retakes = type < queue_types + QUEUE_TYPES;
    if (!*retakes && is_exclusive(jni, blocker))
        return blocker;
    jobject lock = *retakes ? lock_to_retake(jni, type, blocker, thread) : NULL;
    (*jni)->DeleteLocalRef(jni, blocker);
    return lock;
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
