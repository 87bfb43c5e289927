/* cpu_account.h: the CPU time that samples have stood for. The rest of the process's is [unsampled]. Threads: any. */
#pragma once
#include "agent/core/threads.h"

#include <ucontext.h>

typedef struct {
    _Atomic uint64_t timer_interval; /* a whole number of sampling intervals */
    _Atomic uint64_t accounted;      /* all weight handed out, dropped weight too */
} CpuAccount;

extern CpuAccount cpu_account;

/* For a signal's handler: samples its thread. With no weight, it only counts the signal. */
void cpu_account_sample_sigsafe(ThreadSlot *slot, uint64_t weight, const ucontext_t *context);
