/* state.h: what the agent's threads, callbacks and handlers share.
 * Threads: the listener owns the socket, timers and ticks, and never calls the JVM, so a safepoint
 * cannot delay it. The worker (jvm_worker.h) makes the JNI and JVMTI calls.
 * Lifetime: a handler or callback may touch the frame buffer and the thread table only between
 * state_enter_sigsafe() and state_leave_sigsafe(). They are freed once nobody is inside. */
#pragma once
#include "agent/core/futex.h"
#include "agent/protocol.h"

#include <jvmti.h>
#include <pthread.h>
#include <stdbool.h>

typedef struct {
    JavaVM *vm;
    jvmtiEnv *_Atomic jvmti;
    JNIEnv *_Atomic worker_jni, *_Atomic requests_jni; /* while those threads are attached */
    int memory_fd;
    bool prepared_for_probes;
    JvmLayout layout;
    _Atomic bool knows_vm_thread_key;
    pthread_key_t vm_thread_key; /* under which HotSpot keeps each of its threads */
    _Atomic bool open, awaits_visitors;
    _Atomic bool adopted_threads; /* those that ran before the ownership have been taken in */
    _Atomic bool vm_is_dead;
    /* While this holds, a thread with a slot cannot end under the table's lock. It changes under that lock. */
    _Atomic bool hears_thread_ends;
    _Atomic bool spares_virtual_threads; /* JVMTI's events for single threads must be off; see virtual/churn.h */
    _Atomic bool threads_have_changed;   /* with no event */
    _Atomic bool awaits_holder_stacks;   /* see events/running_holders.h */
    _Atomic uint32_t thread_dump;        /* as in Configure */
    _Atomic uint32_t visitors;
    _Atomic uint32_t sources, max_stack_bytes, generation, wait_stride, wall_stride, worker_wakes;
    _Atomic uint64_t collection_spacing, slow_span;
    _Atomic uint64_t intervals[SOURCE_LIMIT];
    _Atomic uint64_t started_at[SOURCE_LIMIT];
} AgentState;

extern AgentState agent;
extern AgentTotals agent_totals;

static inline bool source_wanted(Source source)
{
    return agent.sources >> source & 1;
}

static inline void state_leave_sigsafe(void)
{
    if (--agent.visitors == 0 && agent.awaits_visitors)
        futex_wake(&agent.visitors);
}

static inline bool state_enter_sigsafe(void)
{
    agent.visitors++;
    if (agent.open)
        return true;
    state_leave_sigsafe();
    return false;
}

/* For when the state has been closed. */
static inline void state_await_visitors(void)
{
    agent.awaits_visitors = true;
    for (uint32_t visitors; (visitors = agent.visitors) != 0;)
        futex_wait(&agent.visitors, visitors, NULL);
    agent.awaits_visitors = false;
}

/* Whether the worker keeps the thread table up. Only then may a thread be given a slot. */
static inline bool state_knows_threads(void)
{
    return agent.adopted_threads && !agent.vm_is_dead;
}

/* The calling thread's own Thread in HotSpot, or 0. It is cleared before that is freed. */
static inline uintptr_t state_own_vm_thread_sigsafe(void)
{
    return agent.knows_vm_thread_key ? (uintptr_t)pthread_getspecific(agent.vm_thread_key) : 0;
}

static inline void state_wake_worker_sigsafe(void)
{
    agent.worker_wakes++;
    futex_wake(&agent.worker_wakes);
}
