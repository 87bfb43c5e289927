#include "agent/jvm_worker.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/java_lookup.h"
#include "agent/core/java_threads.h"
#include "agent/core/own_thread.h"
#include "agent/core/renames.h"
#include "agent/core/set_name.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/gc_calls.h"
#include "agent/events/lock.h"
#include "agent/jvm_life.h"
#include "agent/locks/holders.h"
#include "agent/native/direct_buffers.h"
#include "agent/requests/changed_classes.h"
#include "agent/source_table.h"
#include "agent/virtual/census.h"
#include "agent/virtual/churn.h"
#include "agent/virtual/fields.h"

#include <sys/eventfd.h>
#include <unistd.h>

#define WORKER_PERIOD (100 * MILLISECOND)
#define SOURCE_PERIOD (250 * MILLISECOND)
#define IDLE_PERIOD (500 * MILLISECOND)
#define RECHECK_PERIOD SECOND
#define ADOPTION_PERIOD_PER_THREAD (20 * MILLISECOND)
/* For when threads are known to be new. */
#define ADOPTION_SPACING_PER_THREAD (MILLISECOND / 2)
#define FIRST_ADOPTION_RETRY (50 * MILLISECOND)

static _Atomic bool finished;
static pthread_t worker;
static int news_fd = -1; /* while there is a worker */

static void tell_listener(void)
{
    eventfd_write(news_fd, 1);
}

static void tell_sidecar(uint32_t generation)
{
    if (atomic_exchange(&frame_buffer.control->applied_generation, generation) != generation)
        frame_buffer_wake_reader_sigsafe();
}

typedef struct {
    JNIEnv *jni;
    bool has_virtual_threads, uses_virtual_threads, hears_events;
    uint32_t applied;
    uint64_t adopt_at, may_adopt_at, adoption_retry, recheck_at, locks_due, slice_due, counted_cpu;
} Work;

/* Without the key, a thread could not tell that it has ended itself. */
static void take_environment_if_needed(Work *work, uint32_t sources)
{
    if (!work->has_virtual_threads || !agent.knows_vm_thread_key || sources_need_environment(sources))
        jvm_take_environment();
    if (!agent.jvmti && agent.hears_thread_ends) {
        threads_stop_hearing_ends();
        jvm_await_exit();
    } else if (agent.jvmti && !work->hears_events) {
        jvm_switch_life_events(work->hears_events = true);
        set_name_wrap(work->jni);
        gc_calls_wrap(work->jni);
        work->adopt_at = 0;
    }
}

/* With no event for its start, a thread can be listed by the kernel before it has reached Java. So each change is
 * followed by retries at growing gaps. */
static void adopt_threads(Work *work, uint64_t now)
{
    bool have_changed = now >= work->may_adopt_at && atomic_exchange(&agent.threads_have_changed, false);
    if (have_changed)
        java_threads_forget_ended(work->jni);
    bool may_be_new = have_changed && !agent.jvmti;
    if (now >= work->adopt_at || may_be_new) {
        uint64_t count = (uint64_t)java_threads_adopt(work->jni), period = SECOND + ADOPTION_PERIOD_PER_THREAD * count;
        uint64_t spacing = ADOPTION_SPACING_PER_THREAD * count;
        uint64_t retry = may_be_new ? larger(FIRST_ADOPTION_RETRY, spacing) : 2 * work->adoption_retry;
        work->adoption_retry = retry < period ? retry : 0;
        work->adopt_at = now + (work->adoption_retry ? retry : period);
        work->may_adopt_at = now + spacing;
    }
    if (!atomic_exchange(&agent.adopted_threads, true))
        tell_listener();
}

/* Returns whether to come again soon. */
static bool watch_virtual_threads(Work *work, uint64_t now)
{
    work->uses_virtual_threads =
        work->has_virtual_threads && virtual_fields_prove(work->jni) && census_is_needed(work->jni);
    if (!work->uses_virtual_threads || !churn_matters(work->jni) || !agent.knows_vm_thread_key)
        return false;
    bool is_high = churn_is_high(work->jni, now);
    if (atomic_exchange(&agent.spares_virtual_threads, is_high) != is_high) {
        threads_stop_hearing_ends();
        if (work->hears_events)
            jvm_switch_life_events(true);
        work->recheck_at = 0;
    }
    changed_classes_spare_virtual_threads(now);
    return !is_high;
}

/* The time so far is upkeep. Billed to the live heap, it would keep the allocation interval from coming back. */
static void turn_slices(Work *work, uint64_t now)
{
    work->slice_due = lock_run_slices(now);
    frame_buffer_count_own_thread(SOURCE_UPKEEP, &work->counted_cpu);
}

static void look_at_locks(Work *work)
{
    work->locks_due = holders_run(work->jni, now_sigsafe());
    frame_buffer_count_own_thread(SOURCE_HOLDERS, &work->counted_cpu);
}

/* Returns when it is due again. */
static uint64_t work_once(Work *work, uint64_t now)
{
    JNIEnv *jni = work->jni;
    uint32_t generation = agent.generation, sources = agent.sources;
    bool comes_soon = renames_check_sampled(jni);
    if (renames.wary_until) /* then it is the samples that wake this thread */
        frame_buffer_count_own_thread(SOURCE_CPU, &work->counted_cpu);
    take_environment_if_needed(work, sources);
    comes_soon |= watch_virtual_threads(work, now);
    adopt_threads(work, now);
    direct_buffers_report(jni);
    if (generation != work->applied || now >= work->recheck_at) {
        sources_switch(jni, sources);
        tell_sidecar(work->applied = generation);
        jvm_mark_sampled();
        work->recheck_at = now + RECHECK_PERIOD;
    }
    uint64_t due = work->adoption_retry ? work->adopt_at : UINT64_MAX;
    turn_slices(work, now);
    look_at_locks(work);
    if (work->uses_virtual_threads) {
        virtual_fields_mend_mounted(jni);
        uint64_t census_due = census_run(jni, now_sigsafe());
        frame_buffer_count_own_thread(SOURCE_WALL, &work->counted_cpu);
        comes_soon &= census_due > now + 2 * WORKER_PERIOD; /* or that is soon enough */
        due = smaller(due, census_due);
    }
    bool busy = sources_maintain(jni, &work->counted_cpu);
    return smaller(now + (comes_soon ? WORKER_PERIOD : busy ? SOURCE_PERIOD : IDLE_PERIOD), due);
}

/* The looks at the locks, and the slices in which waits are timed, come at times of their own and need no more. The
 * other work goes along with one of those if it is nearly due. */
static void rest(Work *work, uint32_t wakes, uint64_t until)
{
    uint64_t nearly = until - (until - smaller(until, now_sigsafe())) / 3;
    while (agent.open && agent.worker_wakes == wakes) {
        uint64_t now = now_sigsafe(), own_due = smaller(work->locks_due, work->slice_due),
                 due = smaller(until, own_due);
        struct timespec pause = to_timespec(due > now ? due - now : 0);
        futex_wait(&agent.worker_wakes, wakes, &pause);
        now = now_sigsafe();
        if (now >= nearly || now < own_due || !agent.open)
            return;
        if (now >= work->slice_due)
            turn_slices(work, now);
        if (now >= work->locks_due)
            look_at_locks(work);
    }
}

static void serve(JNIEnv *jni)
{
    static bool knows_carriers;
    Work work = { jni, jvm_has_virtual_threads() && java_lookup_prepare(jni) };
    if (work.has_virtual_threads && !knows_carriers)
        java_threads_know_carriers(java_lookup_class(jni, "jdk.internal.misc.CarrierThread"));
    knows_carriers = work.has_virtual_threads;
    sources_prepare(jni);
    census_forget();
    churn_forget();
    while (agent.open) {
        uint32_t wakes = agent.worker_wakes;
        uint64_t now = now_sigsafe(), due = now + WORKER_PERIOD;
        if ((*jni)->PushLocalFrame(jni, 32) != JNI_OK) {
            (*jni)->ExceptionClear(jni);
        } else {
            due = work_once(&work, now);
            (*jni)->PopLocalFrame(jni, NULL);
        }
        rest(&work, wakes, due);
    }
    sources_switch(jni, 0);
    if (work.hears_events)
        jvm_switch_life_events(false);
    renames_stop(jni);
}

static void refuse_until_closed(void)
{
    sources_report_unsupported();
    for (uint32_t wakes; wakes = agent.worker_wakes, agent.open;) {
        tell_sidecar(agent.generation);
        futex_wait(&agent.worker_wakes, wakes, NULL);
    }
}

static void *run_worker(void *unused)
{
    (void)unused;
    static char name[] = "sidelight-jvmti";
    JavaVMAttachArgs arguments = { .version = JNI_VERSION_1_6, .name = name };
    JNIEnv *jni;
    bool attached = (*agent.vm)->AttachCurrentThreadAsDaemon(agent.vm, (void **)&jni, &arguments) == JNI_OK;
    agent.worker_jni = attached ? jni : NULL;
    bool usable = attached && (jvm_has_virtual_threads() || jvm_take_environment()) && java_threads_prepare(jni);
    if (usable)
        serve(jni);
    agent.worker_jni = NULL;
    if (attached)
        (*agent.vm)->DetachCurrentThread(agent.vm);
    if (!usable)
        refuse_until_closed();
    state_await_visitors();
    finished = true;
    tell_listener();
    return NULL;
}

bool jvm_worker_start(void)
{
    finished = false;
    news_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (news_fd >= 0 && !own_thread_start(&worker, run_worker)) {
        close(news_fd);
        news_fd = -1;
    }
    return news_fd >= 0;
}

int jvm_worker_news(void)
{
    return news_fd;
}

bool jvm_worker_reap(void)
{
    if (news_fd < 0) {
        state_await_visitors(); /* with no worker, only signal handlers can have entered */
    } else if (finished) {
        pthread_join(worker, NULL);
        close(news_fd);
        news_fd = -1;
        agent.adopted_threads = false;
    }
    return news_fd < 0;
}
