#include "agent/core/capture.h"
#include "agent/core/frame_buffer.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/cpu.h"
#include "agent/events/cpu_account.h"

#include <errno.h>

void cpu_handle_timer_sigsafe(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    uint64_t value = (uintptr_t)info->si_value.sival_ptr;
    if (info->si_code != SI_TIMER || (value >> 32 << 32) != TIMER_SIGNATURE || !state_enter_sigsafe())
        return;
    int saved_errno = errno;
    uint64_t entered = now_sigsafe();
    __builtin_prefetch(&threads.slots[thread_key_slot((uint32_t)value)]);
    frame_buffer_prefetch_sigsafe();
    ThreadSlot *slot = threads_by_key_sigsafe((uint32_t)value);
    uint64_t weight = cpu_account.timer_interval * (1 + (uint64_t)info->si_overrun);
    if (slot && weight) {
        SampleFacts facts = { .source = SOURCE_CPU, .weight = weight };
        facts.count = weight / agent.intervals[SOURCE_CPU];
        cpu_account.accounted += weight;
        capture_interrupted_sigsafe(slot, &facts, context);
    }
    frame_buffer_count_time_sigsafe(SOURCE_CPU, entered);
    errno = saved_errno;
    state_leave_sigsafe();
}
