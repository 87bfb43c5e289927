/* call_counts.h: what each thread keeps in the hooks: random numbers, and its counts of calls. The agent has no
 * thread-local storage, which would take malloc, so a thread finds its entry by its thread pointer.
 * Threads: any. The first to come owns an entry, and needs no atomic operation there. The others share one.
 * Memory: 256 KiB of address space, of which each thread touches 128 bytes. */
#pragma once
#include "agent/core/system.h"
#include "agent/protocol.h"

#include <stdbool.h>

enum { CALLER_BITS = 10, CALLER_LIMIT = 1 << CALLER_BITS };

typedef struct {
    _Alignas(64) _Atomic uintptr_t owner;
    _Atomic uint64_t random; /* a race only repeats a number, which biases nothing */
    _Atomic uint64_t calls[HOOKED_FUNCTIONS];
} Caller;

extern Caller callers[CALLER_LIMIT];

static inline Caller *own_caller(void)
{
    return &callers[spread_bits((uintptr_t)__builtin_thread_pointer(), CALLER_BITS)];
}

void call_counts_add_as_guest(Caller *caller, HookedFunction function);
/* For the worker: starts the counts of an ownership, and tells the sidecar what they have come to. */
void call_counts_restart(void);
void call_counts_report(void);

static inline void call_counts_add(HookedFunction function)
{
    Caller *caller = own_caller();
    if (atomic_load_explicit(&caller->owner, memory_order_relaxed) != (uintptr_t)__builtin_thread_pointer())
        call_counts_add_as_guest(caller, function);
    else
        atomic_store_explicit(&caller->calls[function],
                              atomic_load_explicit(&caller->calls[function], memory_order_relaxed) + 1,
                              memory_order_relaxed);
}

/* True with a chance of amount in interval. */
static inline bool caller_draws(uint64_t amount, uint64_t interval)
{
    Caller *caller = own_caller();
    uint64_t state = atomic_load_explicit(&caller->random, memory_order_relaxed) + UINT64_C(0xa0761d6478bd642f);
    atomic_store_explicit(&caller->random, state, memory_order_relaxed);
    state ^= (uintptr_t)caller;
    __extension__ unsigned __int128 product = (unsigned __int128)state * (state ^ UINT64_C(0xe7037ed1a0b428db));
    __extension__ unsigned __int128 drawn =
        (unsigned __int128)((uint64_t)(product >> 64) ^ (uint64_t)product) * interval;
    return (uint64_t)(drawn >> 64) < amount;
}
