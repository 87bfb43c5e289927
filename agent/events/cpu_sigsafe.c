#include "agent/core/capture.h"
#include "agent/core/frame_buffer.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/cpu.h"
#include "agent/events/cpu_account.h"
#include "agent/events/user_clock.h"

#include <errno.h>

WHOLE_HANDLER void cpu_handle_timer_sigsafe(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    uint64_t value = (uintptr_t)info->si_value.sival_ptr;
    if (info->si_code != SI_TIMER || (value >> 32 << 32) != TIMER_SIGNATURE || !state_enter_sigsafe())
        return;
    int saved_errno = errno;
    uint64_t entered = now_sigsafe();
    capture_prefetch_sigsafe(&threads.slots[thread_key_slot((uint32_t)value)]);
    ThreadSlot *slot = threads_by_key_sigsafe((uint32_t)value);
    uint64_t weight = cpu_account.timer_interval * (1 + (uint64_t)info->si_overrun);
    cpu_account_sample_sigsafe(slot, slot && user_clock_admit_timer_sigsafe(slot, weight, context) ? weight : 0,
                               context);
    frame_buffer_count_time_sigsafe(SOURCE_CPU, entered);
    if (slot) /* not timed, since asking for a thread's CPU time is often where it loses its core */
        user_clock_review_sigsafe(slot, weight);
    errno = saved_errno;
    state_leave_sigsafe();
}
