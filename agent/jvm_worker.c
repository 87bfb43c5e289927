#include "jvm_worker.h"

#include "alloc.h"
#include "frame_buffer.h"
#include "java_threads.h"
#include "jvmti_switch.h"
#include "libjvm.h"
#include "live.h"
#include "lock.h"
#include "own_thread.h"
#include "park.h"
#include "renames.h"
#include "system.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#define WORKER_PERIOD (100 * MILLISECOND)
#define IDLE_PERIOD (500 * MILLISECOND)
#define RECHECK_PERIOD SECOND
#define EXIT_PATIENCE (200 * MILLISECOND)
#define ADOPTION_PERIOD_PER_THREAD (20 * MILLISECOND)

static _Atomic bool ready, ready_when_created, finished, knows_threads, has_sampled, dead;
static uint64_t start_patience;
static _Atomic bool collection_announced;
static _Atomic uint64_t announced_at;
static pthread_t worker;
static bool running;

static void JNICALL on_vm_init(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)jvmti, (void)jni, (void)thread;
    ready = true;
    for (uint64_t deadline = now_sigsafe() + start_patience; !has_sampled && now_sigsafe() < deadline;)
        nanosleep(&(struct timespec){ .tv_nsec = MILLISECOND }, NULL);
}

static void unlink_java_thread(ThreadSlot *slot)
{
    slot->java_ended = true;
    slot->java_thread = 0;
}

/* The sidecar can name the last samples only while the JVM's memory is still there. */
static void JNICALL on_vm_death(jvmtiEnv *jvmti, JNIEnv *jni)
{
    (void)jvmti, (void)jni;
    dead = true;
    if (!state_enter_sigsafe())
        return;
    threads_for_each(unlink_java_thread); /* no ThreadEnd comes after this event */
    frame_buffer_flush(EXIT_PATIENCE);
    state_leave_sigsafe();
}

static void wake_reader(void)
{
    if (!state_enter_sigsafe())
        return;
    frame_buffer_wake_reader_sigsafe();
    state_leave_sigsafe();
}

/* A collection may free the classes and the code that waiting samples point at, so they are read first. */
static void JNICALL on_collection_start(jvmtiEnv *jvmti)
{
    (void)jvmti;
    live_note_pause();
    uint64_t now = now_sigsafe();
    collection_announced = now - announced_at >= agent.collection_spacing;
    if (collection_announced) {
        announced_at = now;
        wake_reader();
    }
}

static void JNICALL on_collection_finish(jvmtiEnv *jvmti)
{
    (void)jvmti;
    if (collection_announced)
        wake_reader();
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
        .ThreadStart = java_threads_on_start,
        .ThreadEnd = java_threads_on_end,
        .MonitorContendedEnter = lock_on_contended_enter,
        .MonitorContendedEntered = lock_on_contended_entered,
        .SampledObjectAlloc = alloc_on_sample,
    };
    (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    agent.jvmti = jvmti;
    return true;
}

void jvm_await_start(const LoadOptions *options)
{
    start_patience = options->wait;
    /* An environment makes virtual threads dearer for good. The JVMs that have them can be asked
     * without one whether they are ready. */
    if (!options->wait && !options->probes && !libjvm_reports_created())
        ready_when_created = true;
    else if (jvm_take_environment())
        jvmti_switch_event(JVMTI_EVENT_VM_INIT, true);
    /* From then on the compilers note which methods they inline, so a probe discards only the code that has its own. */
    agent.prepared_for_probes =
        options->probes && agent.jvmti &&
        (*agent.jvmti)->AddCapabilities(agent.jvmti, &(jvmtiCapabilities){ .can_retransform_classes = 1 }) ==
            JVMTI_ERROR_NONE;
}

void jvm_mark_ready(void)
{
    ready = true;
}

bool jvm_is_ready(void)
{
    return !dead && (ready || (ready_when_created && libjvm_reports_created()));
}

static void switch_sources(JNIEnv *jni, uint32_t sources)
{
    bool live = sources >> SOURCE_LIVE & 1;
    uint32_t alloc_state = alloc_switch(live || sources >> SOURCE_ALLOC & 1);
    live_switch(jni, live && alloc_state == SOURCE_STATE_ON);
    source_report(SOURCE_ALLOC, alloc_state);
    source_report(SOURCE_LIVE, live ? alloc_state : SOURCE_STATE_OFF);
    source_report(SOURCE_MONITOR, lock_switch_monitors(sources >> SOURCE_MONITOR & 1));
    source_report(SOURCE_PARK, park_switch(jni, sources >> SOURCE_PARK & 1));
}

static void switch_life_events(bool on)
{
    jvmti_switch_event(JVMTI_EVENT_THREAD_END, on);
    jvmti_switch_event(JVMTI_EVENT_THREAD_START, on);
    jvmti_switch_event(JVMTI_EVENT_VM_DEATH, on);
    if (on)
        (*agent.jvmti)
            ->AddCapabilities(agent.jvmti, &(jvmtiCapabilities){ .can_generate_garbage_collection_events = 1 });
    jvmti_switch_event(JVMTI_EVENT_GARBAGE_COLLECTION_START, on);
    jvmti_switch_event(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, on);
}

static void serve(JNIEnv *jni)
{
    alloc_prepare(jni);
    switch_life_events(true);
    renames_start(jni);
    uint32_t applied = 0;
    for (uint64_t adopt_at = 0, recheck_at = 0, counted_cpu = 0; agent.open;) {
        uint32_t wakes = agent.worker_wakes, generation = agent.generation;
        uint64_t now = now_sigsafe(), due = now + WORKER_PERIOD;
        if ((*jni)->PushLocalFrame(jni, 32) != JNI_OK) {
            (*jni)->ExceptionClear(jni);
        } else {
            bool sampled = renames_check_sampled(jni);
            if (renames.wary_until) /* then it is the samples that wake this thread */
                frame_buffer_count_own_thread(SOURCE_CPU, &counted_cpu);
            if (now >= adopt_at)
                adopt_at = now + SECOND + ADOPTION_PERIOD_PER_THREAD * (uint64_t)java_threads_adopt(jni);
            knows_threads = true;
            if (generation != applied || now >= recheck_at) {
                switch_sources(jni, agent.sources);
                frame_buffer.control->applied_generation = applied = generation;
                has_sampled = true;
                recheck_at = now + RECHECK_PERIOD;
            }
            uint64_t slice_due = lock_run_slices(now);
            /* Billed to the live heap, this would keep the governor from restoring the allocation interval. */
            frame_buffer_count_own_thread(SOURCE_UPKEEP, &counted_cpu);
            due = smaller(now + (live_maintain(jni) || sampled ? WORKER_PERIOD : IDLE_PERIOD), slice_due);
            frame_buffer_count_own_thread(SOURCE_LIVE, &counted_cpu);
            (*jni)->PopLocalFrame(jni, NULL);
        }
        now = now_sigsafe();
        struct timespec pause = to_timespec(due > now ? due - now : 0);
        if (agent.open)
            syscall(SYS_futex, &agent.worker_wakes, FUTEX_WAIT_PRIVATE, wakes, &pause);
    }
    switch_sources(jni, 0);
    switch_life_events(false);
    renames_stop(jni);
}

static void report_unusable(void)
{
    for (Source source = SOURCE_WALL; source <= SOURCE_LIVE; source++)
        source_report(source, SOURCE_STATE_UNSUPPORTED);
    frame_buffer.control->applied_generation = agent.generation;
}

static void *run_worker(void *unused)
{
    (void)unused;
    static char name[] = "sidelight-jvmti";
    JavaVMAttachArgs arguments = { .version = JNI_VERSION_1_6, .name = name };
    JNIEnv *jni;
    bool attached = (*agent.vm)->AttachCurrentThreadAsDaemon(agent.vm, (void **)&jni, &arguments) == JNI_OK;
    if (attached && jvm_take_environment() && java_threads_prepare(jni))
        serve(jni);
    else
        report_unusable();
    if (attached)
        (*agent.vm)->DetachCurrentThread(agent.vm);
    finished = true;
    return NULL;
}

bool jvm_worker_start(void)
{
    finished = false;
    knows_threads = false;
    running = own_thread_start(&worker, run_worker);
    return running;
}

bool jvm_worker_reap(void)
{
    if (running && finished) {
        pthread_join(worker, NULL);
        running = false;
        knows_threads = false;
    }
    return !running;
}

bool jvm_worker_knows_threads(void)
{
    return knows_threads && !dead;
}
