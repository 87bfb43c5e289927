/* cpu.h: a timer on each thread's CPU clock, and the account of CPU time that no sample saw.
 * Threads: the listener, but for the two hooks, which run under the thread table's lock. */
#pragma once
#include "threads.h"

#include <signal.h>

void cpu_configure(const Configure *wanted);
/* Reports unsampled time, and moves to another signal if somebody took ours. */
void cpu_maintain(void);
void cpu_stop(void);
void cpu_thread_added(ThreadSlot *slot);
void cpu_thread_removed(ThreadSlot *slot);

typedef struct {
    _Atomic uint64_t timer_interval; /* a whole number of sampling intervals */
    _Atomic uint64_t accounted;      /* all weight handed out, dropped weight too */
} CpuAccount;

extern CpuAccount cpu_account;

/* Marks our timers' signals, beside the thread's key. */
#define TIMER_SIGNATURE ((uint64_t)0x51de11 << 32)

void cpu_handle_timer_sigsafe(int signal, siginfo_t *info, void *context);
