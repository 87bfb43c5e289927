#include "agent/core/renames.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/java_names.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

#define WARY_PERIOD (10 * SECOND)
#define SETTLING_TIMEOUT (2 * MILLISECOND)

enum { CHECK_NONE, CHECK_RENAMED, CHECK_ALL };

static _Atomic uint32_t wanted_check;

void renames_announce(JNIEnv *jni, ThreadSlot *slot, jstring text)
{
    char known[THREAD_NAME_LIMIT], name[THREAD_NAME_LIMIT] = "";
    java_names_copy(jni, text, name, THREAD_NAME_LIMIT);
    thread_name_get_sigsafe(&slot->name, known);
    /* A check has only been quicker than this announcement. */
    if (slot->renamed_in_silence && memcmp(known, name, sizeof known) == 0) {
        slot->renamed_in_silence = false;
        renames.wary_until = 0;
    }
    /* Every writer has the lock, so this cannot fail. */
    threads_lock();
    thread_name_set(&slot->name, slot->name.version, name);
    threads_unlock();
    slot->renamed = true;
}

void renames_follow(JNIEnv *jni, ThreadSlot *slot, uint32_t key, jobject thread)
{
    if (slot->object || !thread)
        return;
    jweak reference = (*jni)->NewWeakGlobalRef(jni, thread);
    if (!reference) {
        (*jni)->ExceptionClear(jni);
        return;
    }
    threads_lock();
    bool kept = slot->key == key && slot->java_thread && !slot->object;
    if (kept)
        slot->object = reference;
    threads_unlock();
    if (!kept)
        (*jni)->DeleteWeakGlobalRef(jni, reference);
}

/* Whoever uses a slot's reference leaves a mark in its place, which is no address. If the mark has gone when
 * the use is over, the thread has ended, and the user deletes the reference. */
static bool is_reference(const void *object)
{
    return (intptr_t)object > 0;
}

void renames_release(JNIEnv *jni, void *object)
{
    if (is_reference(object))
        (*jni)->DeleteWeakGlobalRef(jni, object);
}

void renames_unfollow(JNIEnv *jni, ThreadSlot *slot)
{
    renames_release(jni, atomic_exchange(&slot->object, NULL));
}

/* Returns false if another writer has come between. `mark` is null for the thread itself, which keeps its slot. */
static bool update_name(JNIEnv *jni, ThreadSlot *slot, jobject thread, const void *mark)
{
    char known[THREAD_NAME_LIMIT], name[THREAD_NAME_LIMIT] = "";
    uint32_t version = thread_name_get_sigsafe(&slot->name, known);
    java_names_read(jni, thread, name);
    if (memcmp(known, name, sizeof name) == 0)
        return true;
    threads_lock();
    bool is_set = (!mark || slot->object == mark) && thread_name_set(&slot->name, version, name);
    if (is_set) {
        renames.wary_until = now_sigsafe() + WARY_PERIOD;
        slot->renamed = slot->renamed_in_silence = true;
    }
    threads_unlock();
    return is_set;
}

bool renames_check(JNIEnv *jni, ThreadSlot *slot)
{
    void *reference = slot->object, *mark = (void *)~(uintptr_t)&reference;
    if (!reference || (*jni)->ExceptionCheck(jni))
        return true;
    if (!is_reference(reference) || !atomic_compare_exchange_strong(&slot->object, &reference, mark))
        return false;
    jobject thread = (*jni)->NewLocalRef(jni, reference);
    bool is_checked = !thread || update_name(jni, slot, thread, mark);
    if (thread)
        (*jni)->DeleteLocalRef(jni, thread);
    if (!atomic_compare_exchange_strong(&slot->object, &mark, reference))
        (*jni)->DeleteWeakGlobalRef(jni, reference);
    return is_checked;
}

void renames_check_own(JNIEnv *jni, ThreadSlot *slot, jobject thread)
{
    if (!update_name(jni, slot, thread, NULL))
        update_name(jni, slot, thread, NULL);
}

/* The sidecar can write to a record, so the place of the name is checked against the ring. */
static void put_name(SampleRecord *record, const ThreadSlot *slot)
{
    uint64_t end = (uint64_t)((uint8_t *)(record + 1) - frame_buffer.cells) + record->header.variable_bytes;
    if (end < THREAD_NAME_LIMIT || end > frame_buffer.capacity)
        return;
    char name[THREAD_NAME_LIMIT];
    thread_name_get_sigsafe(&slot->name, name);
    memcpy(frame_buffer.cells + end - sizeof name, name, sizeof name);
}

static void name_waiting_sample(JNIEnv *jni, SampleRecord *_Atomic *place)
{
    SampleRecord *record = *place;
    if (!record)
        return;
    uint32_t key = record->thread_key;
    ThreadSlot *slot = threads_by_key_sigsafe(key);
    if (slot)
        renames_check(jni, slot);
    if (!atomic_compare_exchange_strong(place, &record, NULL))
        return;
    if (slot && slot->key == key)
        put_name(record, slot);
    frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
}

static void check_for_tick(JNIEnv *jni)
{
    uint32_t check = wanted_check;
    if (check == CHECK_NONE)
        return;
    for (uint32_t index = 0; index < threads.used; index++)
        if (check == CHECK_ALL || threads.slots[index].renamed_in_silence)
            renames_check(jni, &threads.slots[index]);
    wanted_check = CHECK_NONE;
    futex_wake(&wanted_check);
}

bool renames_check_sampled(JNIEnv *jni)
{
    for (int place = 0; place < RENAME_PLACES; place++)
        name_waiting_sample(jni, &renames.unnamed[place]);
    check_for_tick(jni);
    bool any = false;
    for (int place = 0; place < RENAME_PLACES; place++) {
        uint32_t key = renames.sampled[place] ? atomic_exchange(&renames.sampled[place], 0) : 0;
        ThreadSlot *slot = threads_by_key_sigsafe(key);
        if (slot)
            renames_check(jni, slot);
        any = any || slot;
    }
    uint64_t until = renames.wary_until;
    if (until && now_sigsafe() > until)
        atomic_compare_exchange_strong(&renames.wary_until, &until, 0);
    renames.worker_dozes = !any && renames_may_be_silent();
    return any && renames_may_be_silent();
}

void renames_settle(bool of_every_thread)
{
    if (!of_every_thread && !renames.wary_until)
        return;
    uint32_t check = of_every_thread ? CHECK_ALL : CHECK_RENAMED;
    wanted_check = check;
    state_wake_worker_sigsafe();
    struct timespec timeout = to_timespec(SETTLING_TIMEOUT);
    futex_wait(&wanted_check, check, &timeout);
}

void renames_give_up(void)
{
    for (int place = 0; place < RENAME_PLACES; place++) {
        SampleRecord *record = renames.unnamed[place] ? atomic_exchange(&renames.unnamed[place], NULL) : NULL;
        if (record)
            frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
    }
}

void renames_stop(JNIEnv *jni)
{
    renames.wary_until = 0;
    for (uint32_t index = 0; index < threads.used; index++)
        renames_unfollow(jni, &threads.slots[index]);
}
