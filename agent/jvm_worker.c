#include "agent/jvm_worker.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/java_threads.h"
#include "agent/core/own_thread.h"
#include "agent/core/renames.h"
#include "agent/core/set_name.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/lock.h"
#include "agent/jvm_life.h"
#include "agent/source_table.h"

#include <sys/eventfd.h>
#include <unistd.h>

#define WORKER_PERIOD (100 * MILLISECOND)
#define SOURCE_PERIOD (250 * MILLISECOND)
#define IDLE_PERIOD (500 * MILLISECOND)
#define RECHECK_PERIOD SECOND
#define ADOPTION_PERIOD_PER_THREAD (20 * MILLISECOND)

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

static void serve(JNIEnv *jni)
{
    sources_prepare(jni);
    jvm_switch_life_events(true);
    set_name_wrap(jni);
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
            if (!atomic_exchange(&agent.adopted_threads, true))
                tell_listener();
            if (generation != applied || now >= recheck_at) {
                sources_switch(jni, agent.sources);
                tell_sidecar(applied = generation);
                jvm_mark_sampled();
                recheck_at = now + RECHECK_PERIOD;
            }
            uint64_t slice_due = lock_run_slices(now);
            /* Billed to the live heap, this would keep the governor from restoring the allocation interval. */
            frame_buffer_count_own_thread(SOURCE_UPKEEP, &counted_cpu);
            bool busy = sources_maintain(jni, &counted_cpu);
            due = smaller(now + (sampled ? WORKER_PERIOD : busy ? SOURCE_PERIOD : IDLE_PERIOD), slice_due);
            (*jni)->PopLocalFrame(jni, NULL);
        }
        now = now_sigsafe();
        struct timespec pause = to_timespec(due > now ? due - now : 0);
        if (agent.open)
            futex_wait(&agent.worker_wakes, wakes, &pause);
    }
    sources_switch(jni, 0);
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
    bool usable = attached && jvm_take_environment() && java_threads_prepare(jni);
    if (usable)
        serve(jni);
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
