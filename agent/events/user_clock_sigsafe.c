#include "agent/core/capture.h"
#include "agent/core/frame_buffer.h"
#include "agent/core/registers.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/cpu_account.h"
#include "agent/events/user_clock.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* All of these are CPU time. A thread that has a clock keeps it within wider limits. */
#define FIRST_REVIEW (30 * MILLISECOND)
#define REVIEW_PERIOD (100 * MILLISECOND)
#define ALWAYS_AFFORDABLE_RUN (3 * MILLISECOND / 2)
/* Much of a shorter run is in the kernel, which the clock does not see. */
#define SHORTEST_RUN (MILLISECOND / 5)
/* Neither signal would see the time of page faults. */
#define LEAST_BETWEEN_FAULTS (MILLISECOND / 2)

enum { LEAST_AWAY_FRACTION = 4 };

static _Atomic uint64_t owners[USER_CLOCK_LIMIT];
HANDLER_DATA UserClocks user_clocks = { .owners = owners };

static uint64_t nanoseconds_of(struct timeval time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * 1000;
}

static uint64_t shortest_run(void)
{
    uint64_t run = frame_buffer.control->affordable_run;
    return run ? larger(SHORTEST_RUN, smaller(run, ALWAYS_AFFORDABLE_RUN)) : ALWAYS_AFFORDABLE_RUN;
}

static OUT_OF_LINE void review_usage(UserClock *clock)
{
    struct rusage usage;
    if (syscall(SYS_getrusage, RUSAGE_THREAD, &usage) != 0)
        return;
    ThreadUsage now = { nanoseconds_of(usage.ru_utime) + nanoseconds_of(usage.ru_stime),
                        (uint32_t)(usage.ru_nvcsw + usage.ru_nivcsw), (uint32_t)(usage.ru_minflt + usage.ru_majflt) };
    uint64_t used = now.cpu_time - clock->reviewed.cpu_time, switches = now.switches - clock->reviewed.switches;
    uint64_t faults = now.faults - clock->reviewed.faults, leeway = clock->mapping ? 2 : 1;
    /* One that is only interrupted for moments meets nearly every tick, so none of its work can hide. */
    uint32_t milliseconds = (uint32_t)(now_sigsafe() / MILLISECOND);
    bool takes_turns = (milliseconds - clock->reviewed_at) * MILLISECOND > used + used / LEAST_AWAY_FRACTION / leeway;
    bool wanted = takes_turns && used * leeway > switches * shortest_run() &&
                  used < switches * (user_clocks.longest_run + leeway * MILLISECOND) &&
                  used * leeway > faults * LEAST_BETWEEN_FAULTS;
    if (clock->mapping)
        frame_buffer.control->sources[SOURCE_USER_CLOCK].passages += switches;
    if (wanted != clock->wanted) {
        clock->wanted = wanted;
        user_clocks.change_wanted = true;
    }
    clock->reviewed = now;
    clock->reviewed_at = milliseconds;
    clock->unreviewed = 0;
}

void user_clock_review_sigsafe(ThreadSlot *slot, uint64_t weight)
{
    UserClock *clock = &slot->user_clock;
    if (user_clocks.usable &&
        (clock->unreviewed += weight) >= (clock->reviewed.cpu_time ? REVIEW_PERIOD : FIRST_REVIEW))
        review_usage(clock);
}

bool user_clock_admit_timer_sigsafe(ThreadSlot *slot, uint64_t weight, const ucontext_t *context)
{
    UserClock *clock = &slot->user_clock;
    if (!clock->mapping)
        return true;
    if (!interrupted_in_system_call(context))
        return false;
    clock->sampled_until += weight;
    return true;
}

static ThreadSlot *own_slot(void)
{
    uint64_t tid = (uint64_t)syscall(SYS_gettid);
    for (int i = 0; i < USER_CLOCK_LIMIT; i++) {
        uint64_t owner = user_clocks.owners[i];
        if (owner >> 32 == tid)
            return threads_by_key_sigsafe((uint32_t)owner);
    }
    return NULL;
}

/* Perf's clock also runs while the hypervisor has taken the CPU away, so the thread's own clock gives the weight. */
static uint64_t weigh_clock_sample(UserClock *clock, uint64_t interval)
{
    uint64_t cpu_time;
    if (!clock->mapping || !interval || !clock_read_sigsafe(CLOCK_THREAD_CPUTIME_ID, &cpu_time))
        return 0;
    int64_t owed = (int64_t)(cpu_time - clock->sampled_until);
    uint64_t weight = owed <= 0 ? 0 : (uint64_t)owed < 2 * interval ? interval : (uint64_t)owed / interval * interval;
    clock->sampled_until += weight;
    return weight;
}

WHOLE_HANDLER void user_clock_handle_sigsafe(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    if (info->si_code != POLL_IN || !state_enter_sigsafe())
        return;
    int saved_errno = errno;
    frame_buffer_prefetch_sigsafe();
    ThreadSlot *slot = own_slot();
    uint64_t weight = slot ? weigh_clock_sample(&slot->user_clock, cpu_account.timer_interval) : 0;
    uint64_t entered = now_sigsafe();
    cpu_account_sample_sigsafe(slot, weight, context);
    frame_buffer_count_time_sigsafe(SOURCE_CPU, entered);
    errno = saved_errno;
    state_leave_sigsafe();
}
