/* user_clock.h: perf's clock for the threads whose timers would mislead.
 * A timer fires only on the kernel's tick. A thread that runs for a few milliseconds at a time can fall into step with
 * that, and then some of its work is never seen. Perf's clock fires at any moment, but makes each context switch of its
 * thread dearer. So a thread has it only while its runs are of that length, or shorter if the budget allows.
 * It fires only in user code, so its signal can end no wait. The thread's timer goes on sampling its system calls.
 * Threads: the listener gives and takes the clocks. A thread's own handlers decide whether it wants one.
 * Memory: a page for each of USER_CLOCK_LIMIT threads. */
#pragma once
#include "agent/core/threads.h"

#include <signal.h>
#include <ucontext.h>

/* A real-time signal that finds its queue full would turn into SIGIO, which ends the process. */
enum { USER_CLOCK_SIGNAL = SIGSTKFLT, USER_CLOCK_LIMIT = 256 };

typedef struct {
    _Atomic bool usable, change_wanted;
    _Atomic uint64_t longest_run; /* beyond that, ticks see all parts of a run */
    _Atomic uint64_t *owners;     /* USER_CLOCK_LIMIT of them: a thread's id above its key, or 0 */
} UserClocks;

extern UserClocks user_clocks;

void user_clock_configure(void);
void user_clock_maintain(void);
void user_clock_stop(ThreadSlot *slot); /* needs the thread table's lock */

/* For a timer's signal that stands for that much CPU time. The first returns false if it is to be no sample. */
bool user_clock_admit_timer_sigsafe(ThreadSlot *slot, uint64_t weight, const ucontext_t *context);
void user_clock_review_sigsafe(ThreadSlot *slot, uint64_t weight);
void user_clock_handle_sigsafe(int signal, siginfo_t *info, void *context);
