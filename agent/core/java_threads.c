#include "agent/core/java_threads.h"

#include "agent/core/java_names.h"
#include "agent/core/libjvm.h"
#include "agent/core/renames.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LINKED_SPREAD = 8, LINKED_LIMIT = 2 * THREAD_SLOT_LIMIT };

typedef struct {
    uintptr_t java_thread, stack_base, stack_size;
    pid_t tid;
    uint32_t java_id;
    bool is_carrier;
    char name[THREAD_NAME_LIMIT];
} ThreadFacts;

static jfieldID native_thread_field, id_field;
static uintptr_t jni_env_offset;
static pthread_key_t slot_key;
static bool prepared;
static _Atomic jclass carrier_class;

/* The JVM's own code of Thread's native methods. It needs no JVMTI environment. */
typedef jobject JNICALL ThreadFunction(JNIEnv *jni, jclass unused);
static ThreadFunction *jvm_current_thread, *jvm_all_threads;

jthread java_threads_current(JNIEnv *jni)
{
    return jvm_current_thread(jni, NULL);
}

void java_threads_know_carriers(jclass carriers)
{
    carrier_class = carriers;
}

static bool is_carrier(JNIEnv *jni, jthread thread)
{
    return carrier_class && thread && (*jni)->IsInstanceOf(jni, thread, carrier_class);
}

static bool read_word(uintptr_t address, void *value, size_t bytes)
{
    return kernel_copy_sigsafe(value, address, bytes) == bytes;
}

uintptr_t java_threads_own_address(JNIEnv *jni)
{
    return (uintptr_t)jni - jni_env_offset;
}

/* Reads through the kernel, because that thread may be exiting. */
static bool read_facts(uintptr_t java_thread, ThreadFacts *facts)
{
    const JvmLayout *layout = &agent.layout;
    uintptr_t os_thread;
    facts->java_thread = java_thread;
    return java_thread && read_word(java_thread + layout->os_thread, &os_thread, sizeof os_thread) &&
           read_word(os_thread + layout->os_thread_id, &facts->tid, sizeof facts->tid) &&
           read_word(java_thread + layout->stack_base, &facts->stack_base, sizeof facts->stack_base) &&
           read_word(java_thread + layout->stack_size, &facts->stack_size, sizeof facts->stack_size);
}

static void find_vm_thread_key(uintptr_t own_java_thread)
{
    /* Every C library allows this many keys, and HotSpot takes its own early. */
    for (pthread_key_t key = 0; key < _POSIX_THREAD_KEYS_MAX && !agent.knows_vm_thread_key; key++) {
        agent.vm_thread_key = key;
        agent.knows_vm_thread_key = (uintptr_t)pthread_getspecific(key) == own_java_thread;
    }
}

bool java_threads_prepare(JNIEnv *jni)
{
    jclass thread_class = (*jni)->FindClass(jni, "java/lang/Thread");
    native_thread_field = thread_class ? (*jni)->GetFieldID(jni, thread_class, "eetop", "J") : NULL;
    id_field = native_thread_field ? (*jni)->GetFieldID(jni, thread_class, "tid", "J") : NULL;
    jvm_current_thread = (ThreadFunction *)libjvm_function("JVM_CurrentThread");
    jvm_all_threads = (ThreadFunction *)libjvm_function("JVM_GetAllThreads");
    jthread self = id_field && jvm_current_thread && jvm_all_threads ? java_threads_current(jni) : NULL;
    if (!self || !java_names_prepare(jni, thread_class)) {
        (*jni)->ExceptionClear(jni);
        return false;
    }
    /* The offsets must describe this very thread before any other is read by them. */
    ThreadFacts facts;
    uintptr_t on_stack = (uintptr_t)&facts;
    if (!read_facts((uintptr_t)(*jni)->GetLongField(jni, self, native_thread_field), &facts) ||
        facts.tid != syscall(SYS_gettid) || on_stack >= facts.stack_base ||
        facts.stack_base - on_stack > facts.stack_size)
        return false;
    jni_env_offset = (uintptr_t)jni - facts.java_thread;
    find_vm_thread_key(facts.java_thread);
    prepared = prepared || pthread_key_create(&slot_key, NULL) == 0;
    return prepared;
}

uint64_t java_threads_id(JNIEnv *jni, jthread thread)
{
    return (uint64_t)(*jni)->GetLongField(jni, thread, id_field);
}

static void describe_slot(ThreadSlot *slot, const ThreadFacts *facts)
{
    thread_name_set(&slot->name, slot->name.version, facts->name);
    slot->stack_low = facts->stack_base - facts->stack_size;
    slot->stack_high = facts->stack_base;
    slot->java_thread = facts->java_thread;
}

static void link_slot(ThreadSlot *slot, const ThreadFacts *facts)
{
    slot->java_id = facts->java_id ? facts->java_id : slot->java_id;
    if (facts->is_carrier && !atomic_exchange(&slot->is_carrier, true))
        slot->renamed = true; /* so that its place is told again */
    if (!slot->java_thread)
        describe_slot(slot, facts);
}

/* The id is in use again, or a native thread has attached again. Only a slot's own thread may have it cleared, since
 * its handler may be running. */
static void forget_predecessor(JNIEnv *jni, const ThreadFacts *facts, bool is_own)
{
    threads_lock();
    ThreadSlot *slot = threads_find_or_add(facts->tid);
    bool is_of_another = slot && (slot->java_ended || (slot->java_thread && !agent.hears_thread_ends && slot->java_id &&
                                                       slot->java_id != facts->java_id));
    void *object = is_of_another ? atomic_exchange(&slot->object, NULL) : NULL;
    if (is_of_another && is_own) {
        threads_remove(slot);
    } else if (is_of_another) {
        slot->java_ended = false;
        describe_slot(slot, facts);
    }
    threads_unlock();
    renames_release(jni, object);
}

static ThreadSlot *register_self(JNIEnv *jni, jthread thread, bool starting)
{
    ThreadFacts facts = { .java_thread = java_threads_own_address(jni), .tid = (pid_t)syscall(SYS_gettid) };
    facts.stack_base = *(uintptr_t *)(facts.java_thread + agent.layout.stack_base);
    facts.stack_size = *(uintptr_t *)(facts.java_thread + agent.layout.stack_size);
    java_names_read(jni, thread, facts.name);
    /* A virtual thread has no native one. Its carrier is adopted in time. */
    bool is_platform_thread = thread && (*jni)->GetLongField(jni, thread, native_thread_field);
    facts.java_id = is_platform_thread ? (uint32_t)java_threads_id(jni, thread) : 0;
    facts.is_carrier = is_carrier(jni, thread);
    if (starting)
        forget_predecessor(jni, &facts, true);

    threads_lock();
    ThreadSlot *slot = threads_find_or_add(facts.tid);
    if (slot && !slot->java_ended)
        link_slot(slot, &facts);
    uint32_t key = slot ? slot->key : 0;
    threads_unlock();
    pthread_setspecific(slot_key, (void *)(uintptr_t)key);
    if (slot && is_platform_thread)
        renames_follow(jni, slot, key, thread);
    return slot;
}

ThreadSlot *java_threads_own_slot(JNIEnv *jni)
{
    ThreadSlot *slot = threads_by_key_sigsafe((uint32_t)(uintptr_t)pthread_getspecific(slot_key));
    if (slot && slot->java_thread == java_threads_own_address(jni))
        return slot;
    jthread thread = (*jni)->ExceptionCheck(jni) ? NULL : java_threads_current(jni);
    slot = register_self(jni, thread, false);
    if (thread)
        (*jni)->DeleteLocalRef(jni, thread);
    return slot;
}

ThreadSlot *java_threads_linked_slot(void)
{
    uintptr_t own = state_own_vm_thread_sigsafe();
    ThreadSlot *slot = threads_by_key_sigsafe((uint32_t)(uintptr_t)pthread_getspecific(slot_key));
    if (!slot) {
        threads_lock();
        slot = threads_find_or_add((pid_t)syscall(SYS_gettid));
        uint32_t key = slot ? slot->key : 0;
        threads_unlock();
        pthread_setspecific(slot_key, (void *)(uintptr_t)key);
    }
    return slot && own && slot->java_thread == own ? slot : NULL;
}

void java_threads_check_own_name(JNIEnv *jni, ThreadSlot *slot)
{
    jthread thread = renames_may_be_silent() && !renames_check(jni, slot) ? java_threads_current(jni) : NULL;
    if (!thread)
        return;
    if ((*jni)->GetLongField(jni, thread, native_thread_field)) /* or it is virtual, and the slot its carrier's */
        renames_check_own(jni, slot, thread);
    (*jni)->DeleteLocalRef(jni, thread);
}

ThreadSlot *java_threads_self(JNIEnv *jni)
{
    ThreadSlot *slot = java_threads_own_slot(jni);
    if (slot)
        java_threads_check_own_name(jni, slot);
    return slot;
}

ThreadSlot *java_threads_find(JNIEnv *jni, jthread thread)
{
    uintptr_t java_thread = (uintptr_t)(*jni)->GetLongField(jni, thread, native_thread_field);
    if (java_thread == java_threads_own_address(jni))
        return java_threads_own_slot(jni);
    ThreadFacts facts;
    if (!read_facts(java_thread, &facts))
        return NULL;
    threads_lock();
    ThreadSlot *slot = threads_find_or_add(facts.tid);
    slot = slot && slot->java_thread == java_thread ? slot : NULL;
    threads_unlock();
    return slot;
}

ThreadSlot *java_threads_start(JNIEnv *jni, jthread thread)
{
    return register_self(jni, thread, true);
}

void java_threads_end(JNIEnv *jni)
{
    threads_lock();
    ThreadSlot *slot = threads_find_or_add((pid_t)syscall(SYS_gettid));
    if (slot)
        threads_unlink_sigsafe(slot);
    threads_unlock();
    if (slot)
        renames_unfollow(jni, slot);
}

/* A thread with Java frames still has its ThreadEnd event ahead, so we will learn of its end. */
static bool has_java_frames(uintptr_t java_thread)
{
    for (int attempt = 0; attempt < 3; attempt++) {
        uint64_t anchor_sp = 0;
        uint32_t state = 0;
        read_word(java_thread + agent.layout.anchor_sp, &anchor_sp, sizeof anchor_sp);
        if (anchor_sp ||
            (read_word(java_thread + agent.layout.state, &state, sizeof state) && state == agent.layout.state_in_java))
            return true;
    }
    return false;
}

/* The slots that are in use, by their JavaThread. One that another has displaced is adopted again, which is harmless.
 */
static uint16_t linked[LINKED_LIMIT];
static uint32_t linked_count;

static uint16_t *linked_entry(uintptr_t java_thread)
{
    return &linked[random_next_sigsafe(&(uint64_t){ java_thread }) % linked_count];
}

static void index_linked_slots(void)
{
    uint32_t used = threads.used;
    linked_count = (uint32_t)smaller(LINKED_SPREAD * (used + 1), LINKED_LIMIT);
    for (uint32_t index = 0; index < used; index++)
        *linked_entry(threads.slots[index].java_thread) = (uint16_t)index;
}

static void adopt(JNIEnv *jni, jthread thread, void *unused)
{
    (void)unused;
    ThreadFacts facts = { 0 };
    jlong java_thread = (*jni)->GetLongField(jni, thread, native_thread_field);
    ThreadSlot *known = &threads.slots[*linked_entry((uintptr_t)java_thread)];
    if (java_thread && known->java_thread == (uintptr_t)java_thread && known->object &&
        known->java_id == (uint32_t)java_threads_id(jni, thread)) {
        renames_check(jni, known);
        return;
    }
    if (!java_thread || !has_java_frames((uintptr_t)java_thread) || !read_facts((uintptr_t)java_thread, &facts))
        return;
    java_names_read(jni, thread, facts.name);
    facts.java_id = (uint32_t)java_threads_id(jni, thread);
    facts.is_carrier = is_carrier(jni, thread);
    if (!agent.hears_thread_ends && (*jni)->GetLongField(jni, thread, native_thread_field) == java_thread)
        forget_predecessor(jni, &facts, false);

    threads_lock();
    ThreadSlot *slot = threads_find_or_add(facts.tid);
    uint32_t key = slot ? slot->key : 0;
    threads_unlock();
    /* Alive now means that the facts were its own, and that its end will mark this very slot. */
    if ((*jni)->GetLongField(jni, thread, native_thread_field) != java_thread)
        return;
    threads_lock();
    slot = threads_by_key_sigsafe(key);
    if (slot && !slot->java_ended)
        link_slot(slot, &facts);
    threads_unlock();
    if (slot) {
        renames_follow(jni, slot, key, thread);
        renames_check(jni, slot);
    }
}

/* This one makes an array on the heap, so it is only for when there is no environment. */
static int for_each_in_array(JNIEnv *jni, void (*visit)(JNIEnv *, jthread, void *), void *context)
{
    jobjectArray all = jvm_all_threads(jni, NULL);
    (*jni)->ExceptionClear(jni);
    jint count = all ? (*jni)->GetArrayLength(jni, all) : 0;
    for (jint i = 0; i < count; i++) {
        jthread thread = (*jni)->GetObjectArrayElement(jni, all, i);
        if (thread)
            visit(jni, thread, context);
        (*jni)->DeleteLocalRef(jni, thread);
    }
    (*jni)->DeleteLocalRef(jni, all);
    return count;
}

int java_threads_for_each(JNIEnv *jni, void (*visit)(JNIEnv *jni, jthread thread, void *context), void *context)
{
    jvmtiEnv *jvmti = agent.jvmti;
    jint count = 0;
    jthread *all;
    if (!jvmti)
        return for_each_in_array(jni, visit, context);
    if ((*jvmti)->GetAllThreads(jvmti, &count, &all) != JVMTI_ERROR_NONE)
        return 0;
    (void)(*jni)->EnsureLocalCapacity(jni, count + 16); /* -Xcheck:jni would warn otherwise */
    for (jint i = 0; i < count; i++) {
        visit(jni, all[i], context);
        (*jni)->DeleteLocalRef(jni, all[i]);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)all);
    return count;
}

int java_threads_adopt(JNIEnv *jni)
{
    index_linked_slots();
    return java_threads_for_each(jni, adopt, NULL);
}

void java_threads_forget_ended(JNIEnv *jni)
{
    for (uint32_t index = 0; index < threads.used; index++) {
        ThreadSlot *slot = &threads.slots[index];
        if (slot->java_thread || !slot->object)
            continue;
        threads_lock();
        void *object = slot->java_ended ? atomic_exchange(&slot->object, NULL) : NULL;
        threads_unlock();
        renames_release(jni, object);
    }
}
