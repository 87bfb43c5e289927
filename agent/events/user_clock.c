#include "agent/events/user_clock.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/registers.h"
#include "agent/core/signals.h"
#include "agent/core/state.h"
#include "agent/core/system.h"
#include "agent/events/cpu_account.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#define TIME_SLICE (2 * MILLISECOND) /* Linux gives a thread about this, and then until the next tick */

enum { LOCKED_MEMORY_FRACTION = 8 };

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

/* A seccomp filter may answer perf_event_open by killing the process, as systemd's do. A real-time kernel leaves the
 * signal to a thread of its own, by when ours may be waiting. */
static bool is_harmless(void)
{
    struct utsname system;
    return KNOWS_SYSTEM_CALLS && prctl(PR_GET_SECCOMP) == 0 && uname(&system) == 0 &&
           !strstr(system.version, "PREEMPT_RT");
}

void user_clock_configure(void)
{
    bool usable = source_wanted(SOURCE_USER_CLOCK) && is_harmless();
    user_clocks.longest_run = TIME_SLICE + kernel_tick_length();
    if (atomic_exchange(&user_clocks.usable, usable) != usable)
        user_clocks.change_wanted = true;
}

/* The mapping keeps the event and its signal alive, so the JVM loses no descriptor. Sets errno if it returns NULL. */
static void *open_clock(pid_t tid, uint64_t interval)
{
    struct perf_event_attr attributes = {
        .size = PERF_ATTR_SIZE_VER0,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = interval,
        .disabled = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    int fd = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return NULL;
    /* The clock can be read only if that id still means a thread of this process. */
    bool signals = fcntl(fd, F_SETOWN_EX, &(struct f_owner_ex){ F_OWNER_TID, tid }) == 0 &&
                   clock_read_sigsafe(thread_cpu_clock(tid), &(uint64_t){ 0 }) &&
                   fcntl(fd, F_SETSIG, USER_CLOCK_SIGNAL) == 0 && fcntl(fd, F_SETFL, O_ASYNC) == 0;
    void *mapping = signals ? mmap(NULL, page_bytes(), PROT_READ, MAP_SHARED, fd, 0) : MAP_FAILED;
    if (mapping != MAP_FAILED)
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    close(fd);
    errno = EAGAIN;
    return mapping == MAP_FAILED ? NULL : mapping;
}

/* Each mapping counts as locked memory of our user, which the application may need, as for io_uring. */
static _Atomic uint64_t *find_free_place(void)
{
    struct rlimit locked = { 0 };
    getrlimit(RLIMIT_MEMLOCK, &locked);
    uint64_t places = smaller(locked.rlim_cur / page_bytes() / LOCKED_MEMORY_FRACTION, USER_CLOCK_LIMIT);
    for (uint64_t i = 0; i < places; i++)
        if (!user_clocks.owners[i])
            return &user_clocks.owners[i];
    return NULL;
}

static void start(ThreadSlot *slot, uint32_t key)
{
    pid_t tid = slot->tid;
    uint64_t interval = cpu_account.timer_interval, cpu_time;
    _Atomic uint64_t *place = find_free_place();
    if (!place)
        return;
    /* A filter may have come since. A machine's first event takes milliseconds to open, so the lock is not held. */
    bool harmless = is_harmless();
    void *mapping = harmless ? open_clock(tid, interval) : NULL;
    if (!mapping && (!harmless || (errno != EAGAIN && errno != ESRCH && errno != EMFILE))) {
        user_clocks.usable = false;
        user_clocks.change_wanted = true;
    }
    if (!mapping)
        return;
    threads_lock();
    if (slot->key == key && slot->timer != NO_TIMER && clock_read_sigsafe(thread_cpu_clock(tid), &cpu_time)) {
        /* The clock misses half an interval on average, before its first signal and after its last. */
        slot->user_clock.sampled_until = cpu_time - interval / 2;
        slot->user_clock.place = (uint16_t)(place - user_clocks.owners);
        *place = (uint64_t)tid << 32 | key;
        slot->user_clock.mapping = mapping;
        frame_buffer.control->user_clocks++;
    } else {
        munmap(mapping, page_bytes());
    }
    threads_unlock();
}

void user_clock_stop(ThreadSlot *slot)
{
    void *mapping = atomic_exchange(&slot->user_clock.mapping, NULL);
    if (!mapping)
        return;
    munmap(mapping, page_bytes());
    user_clocks.owners[slot->user_clock.place] = 0;
    frame_buffer.control->user_clocks--;
    user_clocks.change_wanted = true; /* it may want a new one, or another thread its place */
}

void user_clock_maintain(void)
{
    bool is_due = user_clocks.change_wanted && atomic_exchange(&user_clocks.change_wanted, false);
    if (user_clocks.usable && (is_due || frame_buffer.control->user_clocks > 0) &&
        !signal_take(USER_CLOCK_SIGNAL, user_clock_handle_sigsafe, true)) {
        user_clocks.usable = false;
        is_due = true;
    }
    for (uint32_t index = 0; is_due && index < threads.used; index++) {
        ThreadSlot *slot = &threads.slots[index];
        uint32_t key = slot->key;
        bool wanted = key && slot->user_clock.wanted && user_clocks.usable && cpu_account.timer_interval;
        if (wanted && !slot->user_clock.mapping) {
            start(slot, key);
        } else if (!wanted && slot->user_clock.mapping) {
            threads_lock();
            user_clock_stop(slot);
            threads_unlock();
        }
    }
}
