#include "agent/native/call_counts.h"

#include "agent/core/frame_buffer.h"

Caller callers[CALLER_LIMIT];
static Caller guests[CALLER_LIMIT];
static uint64_t before[HOOKED_FUNCTIONS];
static _Atomic bool any;

void call_counts_add_as_guest(Caller *caller, HookedFunction function)
{
    if (!caller->owner) {
        any = true;
        atomic_compare_exchange_strong(&caller->owner, &(uintptr_t){ 0 }, (uintptr_t)__builtin_thread_pointer());
    }
    atomic_fetch_add_explicit(&guests[caller - callers].calls[function], 1, memory_order_relaxed);
}

static void sum_up(uint64_t sums[HOOKED_FUNCTIONS])
{
    for (int i = 0; any && i < CALLER_LIMIT; i++)
        for (HookedFunction function = 0; callers[i].owner && function < HOOKED_FUNCTIONS; function++)
            sums[function] += callers[i].calls[function] + guests[i].calls[function];
}

void call_counts_restart(void)
{
    __builtin_memset(before, 0, sizeof before);
    sum_up(before);
}

void call_counts_report(void)
{
    uint64_t sums[HOOKED_FUNCTIONS] = { 0 };
    sum_up(sums);
    for (HookedFunction function = 0; function < HOOKED_FUNCTIONS; function++)
        frame_buffer.control->hooked_calls[function] = sums[function] - before[function];
}
