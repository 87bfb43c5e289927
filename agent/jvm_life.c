#include "agent/jvm_life.h"

#include "agent/core/counters.h"
#include "agent/core/frame_buffer.h"
#include "agent/core/java_threads.h"
#include "agent/core/jvmti_switch.h"
#include "agent/core/libjvm.h"
#include "agent/core/novelty.h"
#include "agent/core/renames.h"
#include "agent/core/system.h"
#include "agent/events/pauses.h"
#include "agent/source_table.h"

#include <unistd.h>

#define EXIT_TIMEOUT (200 * MILLISECOND)
#define USUAL_COLLECTION_SPACING (100 * MILLISECOND)
#define YOUTH_OF_CLASSES (5 * SECOND)

static const jvmtiCapabilities to_retransform = { .can_retransform_classes = 1 };
static const jvmtiCapabilities to_hear_collections = { .can_generate_garbage_collection_events = 1 };

static _Atomic bool ready, ready_when_created;
static _Atomic uint32_t has_sampled;
static uint64_t start_timeout;
static _Atomic uint64_t announced_at, unloaded_classes;

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)jni, (void)thread;
    ready = true;
    for (uint64_t now = now_sigsafe(), deadline = now + start_timeout; !has_sampled && now < deadline;
         now = now_sigsafe()) {
        struct timespec left = to_timespec(deadline - now);
        futex_wait(&has_sampled, false, &left);
    }
}

/* The sidecar can name the last samples only while the JVM's memory is still there. */
static void on_exit_of_jvm(void *unused)
{
    (void)unused;
    if (atomic_exchange(&agent.vm_is_dead, true))
        return;
    if (!state_enter_sigsafe())
        return;
    frame_buffer.control->is_exiting = true;
    threads_for_each(threads_unlink_sigsafe); /* no ThreadEnd comes after this event */
    renames_give_up();
    sources_finish_records(true);
    frame_buffer_flush(EXIT_TIMEOUT);
    state_leave_sigsafe();
}

static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jvmti, (void)jni;
    on_exit_of_jvm(NULL);
}

/* atexit() itself is in no shared library. */
// NOLINTNEXTLINE(bugprone-reserved-identifier): the C++ ABI's name
int __cxa_atexit(void (*function)(void *), void *argument, void *library);

static pid_t own_pid;

/* A child that native code has forked has the handlers too, but none of the threads. */
static void on_exit_of_process(void *unused)
{
    if (getpid() == own_pid)
        on_exit_of_jvm(unused);
}

void jvm_await_exit(void)
{
    if (!own_pid && __cxa_atexit(on_exit_of_process, NULL, NULL) == 0)
        own_pid = getpid();
}

static bool has_young_classes(uint64_t now)
{
    static _Atomic uint64_t loaded_classes, loaded_at;
    uint64_t count = counter_read(agent.layout.loaded_classes);
    if (atomic_exchange(&loaded_classes, count) != count)
        loaded_at = now;
    return !agent.layout.loaded_classes || now - loaded_at < YOUTH_OF_CLASSES;
}

/* A collection may free the classes and the code that waiting samples point at, so new shapes are read first. With no
 * idle core that makes the pause longer. So it is not done if they come all the time, nor if all classes are old: one
 * that has lasted and has only just run is seldom garbage. */
static void JNICALL on_collection_start(jvmtiEnv *jvmti)
{
    (void)jvmti;
    sources_collection_started();
    if (!state_enter_sigsafe())
        return;
    uint64_t spacing = agent.collection_spacing, now = now_sigsafe();
    if (now - announced_at >= (spacing ? spacing : USUAL_COLLECTION_SPACING) &&
        (spacing || (has_young_classes(now) && !novelty_is_constant(now) && novelty_take(now)))) {
        announced_at = now;
        frame_buffer_wake_reader_sigsafe();
    }
    pauses_begin_collection();
    state_leave_sigsafe();
}

void jvm_announce_unloading(void)
{
    uint64_t count = counter_read(agent.layout.unloaded_classes);
    if (atomic_exchange(&unloaded_classes, count) != count)
        frame_buffer_wake_reader_sigsafe();
}

static void JNICALL on_collection_finish(jvmtiEnv *jvmti)
{
    (void)jvmti;
    if (!state_enter_sigsafe())
        return;
    pauses_end_collection();
    jvm_announce_unloading();
    state_leave_sigsafe();
}

static void JNICALL on_thread_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti;
    if (!state_enter_sigsafe())
        return;
    ThreadSlot *slot = java_threads_start(jni, thread);
    if (slot)
        sources_java_thread_started(jni, slot);
    if (slot && slot->is_carrier)
        state_wake_worker_sigsafe(); /* it may be the first */
    state_leave_sigsafe();
}

static void JNICALL on_thread_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)thread;
    if (!state_enter_sigsafe())
        return;
    ThreadSlot *slot = java_threads_linked_slot();
    if (slot)
        sources_java_thread_ends(slot);
    java_threads_end(jni);
    state_leave_sigsafe();
}

bool jvm_take_environment(void)
{
    jvmtiEnv *jvmti;
    if (agent.jvmti)
        return true;
    if ((*agent.vm)->GetEnv(agent.vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return false;
    jvmtiEventCallbacks callbacks = {
        .VMInit = on_vm_init,
        .VMDeath = on_vm_death,
        .GarbageCollectionStart = on_collection_start,
        .GarbageCollectionFinish = on_collection_finish,
        .ThreadStart = on_thread_start,
        .ThreadEnd = on_thread_end,
    };
    sources_set_callbacks(&callbacks);
    (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    agent.jvmti = jvmti;
    return true;
}

void jvm_await_start(const LoadOptions *options)
{
    start_timeout = options->wait;
    /* An environment makes virtual threads dearer for good. The JVMs that have them can be asked
     * without one whether they are ready. */
    if (!options->wait && !options->probes && !libjvm_reports_created())
        ready_when_created = true;
    else if (jvm_take_environment())
        jvmti_switch_event(JVMTI_EVENT_VM_INIT, true);
    /* From then on the compilers note which methods they inline, so a probe discards only the code that has its own. */
    agent.prepared_for_probes = options->probes && agent.jvmti &&
                                (*agent.jvmti)->AddCapabilities(agent.jvmti, &to_retransform) == JVMTI_ERROR_NONE;
}

void jvm_mark_ready(void)
{
    ready = true;
}

bool jvm_is_ready(void)
{
    return !agent.vm_is_dead && (ready || (ready_when_created && libjvm_reports_created()));
}

void jvm_mark_sampled(void)
{
    if (!atomic_exchange(&has_sampled, true))
        futex_wake(&has_sampled);
}

void jvm_switch_life_events(bool on)
{
    jvmti_switch_event(JVMTI_EVENT_THREAD_END, on && agent.hears_thread_ends);
    jvmti_switch_event(JVMTI_EVENT_THREAD_START, on);
    jvmti_switch_event(JVMTI_EVENT_VM_DEATH, on);
    if (on)
        (*agent.jvmti)->AddCapabilities(agent.jvmti, &to_hear_collections);
    jvmti_switch_event(JVMTI_EVENT_GARBAGE_COLLECTION_START, on);
    jvmti_switch_event(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, on);
}

bool jvm_has_virtual_threads(void)
{
    enum { FIRST_JNI_WITH_THEM = 0x150000 };
    void *jni;
    return (*agent.vm)->GetEnv(agent.vm, &jni, FIRST_JNI_WITH_THEM) == JNI_OK;
}
