/* perf.h: perf events on each thread, for kernel frames and for counters by name.
 * They signal with `sigtrap`, which the kernel delivers only on the way back to user code, so no
 * blocked thread is woken. A mapping keeps each event alive: the JVM loses no descriptor to it.
 * Threads: the listener plans; the thread functions run under the thread table's lock. */
#pragma once
#include "agent/core/threads.h"

#include <signal.h>

/* Marks our events' signals. It differs between versions of the agent, since they share SIGTRAP. */
#define PERF_SIGNATURE ((uint64_t)0x51de13 << 32)

/* These two return whether the threads' events have to be opened anew. */
bool perf_plan(const Configure *configure);
bool perf_check_signal(void);
void perf_clear_plan(void);

/* Returns whether a perf clock now samples this thread's CPU time. */
bool perf_thread_start(ThreadSlot *slot);
void perf_thread_stop(ThreadSlot *slot);

void perf_handle_trap_sigsafe(int signal, siginfo_t *info, void *context);
