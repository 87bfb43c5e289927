/* cpu_account.h: the CPU time that samples have stood for. The rest of the process's is [unsampled]. Threads: any. */
#pragma once
#include <stdint.h>

typedef struct {
    _Atomic uint64_t timer_interval; /* a whole number of sampling intervals */
    _Atomic uint64_t accounted;      /* all weight handed out, dropped weight too */
} CpuAccount;

extern CpuAccount cpu_account;
