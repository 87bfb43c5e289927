#include "renames.h"

#include "binder.h"
#include "frame_buffer.h"
#include "java_threads.h"
#include "jvm_worker.h"
#include "libjvm.h"
#include "state.h"
#include "system.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WARY_PERIOD (10 * SECOND)
#define SETTLING_PATIENCE (2 * MILLISECOND)

enum { CHECK_NONE, CHECK_RENAMED, CHECK_ALL };

typedef void JNICALL NamingFunction(JNIEnv *jni, jobject thread, jstring name);

static NamingFunction *jvm_set_native_name;
static _Atomic uint32_t wanted_check;

static void announce(JNIEnv *jni, ThreadSlot *slot, jstring text)
{
    char known[THREAD_NAME_LIMIT], name[THREAD_NAME_LIMIT] = "";
    java_threads_copy_name(jni, text, name);
    thread_name_get_sigsafe(&slot->name, known);
    /* A check has only been quicker than this announcement. */
    if (slot->renamed_in_silence && memcmp(known, name, sizeof known) == 0) {
        slot->renamed_in_silence = false;
        renames.wary_until = 0;
    }
    while (!thread_name_set(&slot->name, slot->name.version, name))
        nanosleep(&(struct timespec){ .tv_nsec = 1 }, NULL);
    slot->renamed = true;
}

static void JNICALL set_native_name(JNIEnv *jni, jobject thread, jstring text)
{
    if (jvm_worker_knows_threads() && state_enter_sigsafe()) {
        ThreadSlot *slot = java_threads_find(jni, thread);
        if (slot)
            announce(jni, slot, text);
        state_leave_sigsafe();
    }
    jvm_set_native_name(jni, thread, text);
}

/* Only before JDK 26 is a method's id the address of a pointer to it. */
static bool is_wrapped_by_another(jmethodID id)
{
    uintptr_t method = 0, function = 0;
    kernel_copy_sigsafe(&method, (uintptr_t)id, sizeof method);
    kernel_copy_sigsafe(&function, method + agent.layout.native_function, sizeof function);
    return function && !libjvm_contains(function);
}

void renames_start(JNIEnv *jni)
{
    static char name[] = "setNativeName", signature[] = "(Ljava/lang/String;)V";
    if (jvm_set_native_name)
        return;
    jvm_set_native_name = (NamingFunction *)libjvm_function("JVM_SetNativeThreadName");
    jclass class = (*jni)->FindClass(jni, "java/lang/Thread");
    jmethodID id = class ? (*jni)->GetMethodID(jni, class, name, signature) : NULL;
    (*jni)->ExceptionClear(jni);
    if (jvm_set_native_name && id && !is_wrapped_by_another(id))
        binder_bind(jni, class, &(JNINativeMethod){ name, signature, (void *)(uintptr_t)set_native_name });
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

void renames_unfollow(JNIEnv *jni, ThreadSlot *slot)
{
    jweak reference = atomic_exchange(&slot->object, NULL);
    if (is_reference(reference))
        (*jni)->DeleteWeakGlobalRef(jni, reference);
}

void renames_check(JNIEnv *jni, ThreadSlot *slot)
{
    void *reference = slot->object, *mark = (void *)~(uintptr_t)&reference;
    if (!is_reference(reference) || (*jni)->ExceptionCheck(jni) ||
        !atomic_compare_exchange_strong(&slot->object, &reference, mark))
        return;
    char known[THREAD_NAME_LIMIT], name[THREAD_NAME_LIMIT] = "";
    uint32_t version = thread_name_get_sigsafe(&slot->name, known);
    jobject thread = (*jni)->NewLocalRef(jni, reference);
    java_threads_read_name(jni, thread, name);
    if (thread && memcmp(known, name, sizeof name) != 0) {
        threads_lock();
        if (slot->object == mark && thread_name_set(&slot->name, version, name)) {
            renames.wary_until = now_sigsafe() + WARY_PERIOD;
            slot->renamed = slot->renamed_in_silence = true;
        }
        threads_unlock();
    }
    if (thread)
        (*jni)->DeleteLocalRef(jni, thread);
    if (!atomic_compare_exchange_strong(&slot->object, &mark, reference))
        (*jni)->DeleteWeakGlobalRef(jni, reference);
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
    record->thread_name_bytes = (uint16_t)strlen(name);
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
    syscall(SYS_futex, &wanted_check, FUTEX_WAKE_PRIVATE, 1);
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
    renames.worker_dozes = !any;
    return any;
}

void renames_settle(bool of_every_thread)
{
    if (!of_every_thread && !renames.wary_until)
        return;
    uint32_t check = of_every_thread ? CHECK_ALL : CHECK_RENAMED;
    wanted_check = check;
    jvm_worker_wake();
    struct timespec patience = to_timespec(SETTLING_PATIENCE);
    syscall(SYS_futex, &wanted_check, FUTEX_WAIT_PRIVATE, check, &patience);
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
