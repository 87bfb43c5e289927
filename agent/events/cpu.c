#include "agent/events/cpu.h"

#include "agent/core/capture.h"
#include "agent/core/frame_buffer.h"
#include "agent/core/signals.h"
#include "agent/core/source_type.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/cpu_account.h"
#include "agent/events/perf.h"
#include "agent/events/user_clock.h"

#include <sys/syscall.h>
#include <unistd.h>

/* Real-time signals, below those that the JDK and valgrind take and above the C libraries' own. */
enum { HIGHEST_SIGNAL = 58, LOWEST_SIGNAL = 40 };
enum { THREADS_A_SKIP = 64, MOST_SKIPS = 49 };

static _Atomic int timer_signal;
static _Atomic uint64_t kernel_tick;
static uint64_t process_time_at_start;

static void set_timer(ThreadSlot *slot, uint64_t interval)
{
    /* A timer fires on the first kernel tick after it expires. Rounding down makes up for that
     * delay, so that a thread that lives less than an interval gets its fair chance. */
    uint64_t first = random_next_sigsafe(&slot->random) % interval / kernel_tick * kernel_tick + 1;
    struct itimerspec schedule = { to_timespec(interval), to_timespec(first) };
    syscall(SYS_timer_settime, slot->timer, 0, &schedule, NULL);
}

static void start_timer(ThreadSlot *slot, uint64_t interval)
{
    struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = timer_signal };
    event.sigev_value.sival_ptr = (void *)(TIMER_SIGNATURE | slot->key);
    event._sigev_un._tid = slot->tid;
    if (syscall(SYS_timer_create, thread_cpu_clock(slot->tid), &event, &slot->timer) != 0) {
        slot->timer = NO_TIMER;
        slot->timer_refused = true;
        frame_buffer.control->untimed_threads++;
        return;
    }
    set_timer(slot, interval);
}

static void cpu_thread_removed(ThreadSlot *slot)
{
    if (slot->timer != NO_TIMER)
        syscall(SYS_timer_delete, slot->timer);
    if (slot->timer_refused)
        frame_buffer.control->untimed_threads--;
    slot->timer = NO_TIMER;
    slot->timer_refused = false;
    perf_thread_stop(slot);
    user_clock_stop(slot);
}

static void cpu_thread_added(ThreadSlot *slot)
{
    bool clocked_by_perf = perf_thread_start(slot);
    uint64_t interval = cpu_account.timer_interval;
    if (interval && !clocked_by_perf)
        start_timer(slot, interval);
}

static void restart_thread(ThreadSlot *slot)
{
    cpu_thread_removed(slot);
    cpu_thread_added(slot);
}

static void retime_thread(ThreadSlot *slot)
{
    user_clock_stop(slot);
    if (slot->timer == NO_TIMER)
        restart_thread(slot);
    else
        set_timer(slot, cpu_account.timer_interval);
}

static int choose_signal(void)
{
    if (timer_signal && signal_take(timer_signal, cpu_handle_timer_sigsafe, false))
        return timer_signal;
    for (int signal = HIGHEST_SIGNAL; signal >= LOWEST_SIGNAL; signal--)
        if (signal_take(signal, cpu_handle_timer_sigsafe, false))
            return signal;
    return 0;
}

static void report_unsampled(void)
{
    uint64_t process_time, interval = agent.intervals[SOURCE_CPU];
    if (!cpu_account.timer_interval || !clock_read_sigsafe(CLOCK_PROCESS_CPUTIME_ID, &process_time))
        return;
    /* The newest interval may simply not have been sampled yet. */
    int64_t missing = (int64_t)(process_time - process_time_at_start - cpu_account.accounted - interval);
    if (missing < (int64_t)interval)
        return;
    SampleFacts facts = { .source = SOURCE_CPU, .flags = SAMPLE_UNSAMPLED };
    facts.count = (uint64_t)missing / interval;
    facts.weight = facts.count * interval;
    cpu_account.accounted += facts.weight;
    capture_caller_sigsafe(NULL, &facts);
}

static void update_timers(bool perf_changed)
{
    uint64_t interval = 0;
    int signal = timer_signal;
    if (source_wanted(SOURCE_CPU)) {
        kernel_tick = kernel_tick_length();
        signal = choose_signal();
        interval = signal ? cpu_timer_interval(agent.intervals[SOURCE_CPU], kernel_tick) : 0;
        source_report(SOURCE_CPU, signal ? SOURCE_STATE_ON : SOURCE_STATE_NO_SIGNAL);
    } else {
        source_report(SOURCE_CPU, SOURCE_STATE_OFF);
    }
    if (interval == cpu_account.timer_interval && signal == timer_signal && !perf_changed)
        return;
    report_unsampled();
    bool same_timers = interval && signal == timer_signal && !perf_changed;
    if (!cpu_account.timer_interval) {
        clock_read_sigsafe(CLOCK_PROCESS_CPUTIME_ID, &process_time_at_start);
        cpu_account.accounted = 0;
    }
    timer_signal = signal;
    cpu_account.timer_interval = interval;
    threads_for_each(same_timers ? retime_thread : restart_thread);
}

void cpu_configure(const Configure *wanted)
{
    update_timers(perf_plan(wanted));
    user_clock_configure();
}

void cpu_maintain(void)
{
    /* The kernel adds up all threads for the process's clock, so with many it is read less often. */
    static uint32_t skipped;
    if (skipped++ >= smaller(threads.used / THREADS_A_SKIP, MOST_SKIPS)) {
        skipped = 0;
        report_unsampled();
    }
    update_timers(perf_check_signal());
    user_clock_maintain();
}

void cpu_stop(void)
{
    cpu_account.timer_interval = 0;
    perf_clear_plan();
    threads_for_each(cpu_thread_removed);
}

const SourceType cpu_source = { .thread_added = cpu_thread_added, .thread_removed = cpu_thread_removed };
