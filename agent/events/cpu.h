/* cpu.h: a timer on each thread's CPU clock, and the account of CPU time that no sample saw.
 * Threads: the listener. */
#pragma once
#include "agent/core/threads.h"

#include <signal.h>

void cpu_configure(const Configure *wanted);
/* Reports unsampled time, and moves to another signal if somebody took ours. */
void cpu_maintain(void);
void cpu_stop(void);

/* Marks our timers' signals, beside the thread's key. */
#define TIMER_SIGNATURE ((uint64_t)0x51de11 << 32)

void cpu_handle_timer_sigsafe(int signal, siginfo_t *info, void *context);
