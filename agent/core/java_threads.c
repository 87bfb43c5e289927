#include "agent/core/java_threads.h"

#include "agent/core/java_names.h"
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
    char name[THREAD_NAME_LIMIT];
} ThreadFacts;

static jfieldID native_thread_field, id_field;
static uintptr_t jni_env_offset;
static pthread_key_t slot_key;
static bool prepared;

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
    jthread self;
    if (!id_field || !java_names_prepare(jni, thread_class) ||
        (*agent.jvmti)->GetCurrentThread(agent.jvmti, &self) != JVMTI_ERROR_NONE) {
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

static void link_slot(ThreadSlot *slot, const ThreadFacts *facts)
{
    slot->java_id = facts->java_id ? facts->java_id : slot->java_id;
    if (slot->java_thread)
        return;
    thread_name_set(&slot->name, slot->name.version, facts->name);
    slot->stack_low = facts->stack_base - facts->stack_size;
    slot->stack_high = facts->stack_base;
    slot->java_thread = facts->java_thread;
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

    threads_lock();
    ThreadSlot *slot = threads_find_or_add(facts.tid);
    if (slot && slot->java_ended && starting) {
        threads_remove(slot); /* the id is in use again, or a native thread has attached again */
        slot = threads_find_or_add(facts.tid);
    }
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
    jthread thread = NULL;
    (*agent.jvmti)->GetCurrentThread(agent.jvmti, &thread);
    slot = register_self(jni, thread, false);
    if (thread)
        (*jni)->DeleteLocalRef(jni, thread);
    return slot;
}

ThreadSlot *java_threads_self(JNIEnv *jni)
{
    ThreadSlot *slot = java_threads_own_slot(jni);
    if (slot && renames_may_be_silent())
        renames_check(jni, slot);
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

void JNICALL java_threads_on_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)thread;
    if (!state_enter_sigsafe())
        return;
    /* The slot stays until the thread is gone: it samples the exit, and bars a late adoption. */
    threads_lock();
    ThreadSlot *slot = threads_find_or_add((pid_t)syscall(SYS_gettid));
    if (slot) {
        slot->java_ended = true;
        slot->java_thread = 0;
    }
    threads_unlock();
    if (slot)
        renames_unfollow(jni, slot);
    state_leave_sigsafe();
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

static void adopt(JNIEnv *jni, jthread thread)
{
    ThreadFacts facts = { 0 };
    jlong java_thread = (*jni)->GetLongField(jni, thread, native_thread_field);
    ThreadSlot *known = &threads.slots[*linked_entry((uintptr_t)java_thread)];
    if (java_thread && known->java_thread == (uintptr_t)java_thread && known->object) {
        renames_check(jni, known);
        return;
    }
    if (!read_facts((uintptr_t)java_thread, &facts) || !has_java_frames(facts.java_thread))
        return;
    java_names_read(jni, thread, facts.name);
    facts.java_id = (uint32_t)java_threads_id(jni, thread);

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

int java_threads_adopt(JNIEnv *jni)
{
    jvmtiEnv *jvmti = agent.jvmti;
    jint count = 0;
    jthread *all;
    if ((*jvmti)->GetAllThreads(jvmti, &count, &all) != JVMTI_ERROR_NONE)
        return 0;
    (void)(*jni)->EnsureLocalCapacity(jni, count + 16); /* -Xcheck:jni would warn otherwise */
    index_linked_slots();
    for (jint i = 0; i < count; i++) {
        adopt(jni, all[i]);
        (*jni)->DeleteLocalRef(jni, all[i]);
    }
    (*jvmti)->Deallocate(jvmti, (unsigned char *)all);
    return count;
}
