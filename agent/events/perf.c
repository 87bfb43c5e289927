#include "agent/events/perf.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/signals.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { CLOCK_RING = 0, KERNEL_FRAME_LIMIT = 64 };

typedef struct {
    PerfCounter counter;
    uint64_t period; /* 0 if this ring is not in use */
    uint64_t user_only;
} RingPlan;

static RingPlan plans[PERF_RING_LIMIT]; /* under the thread table's lock */

static int open_event(const RingPlan *plan, pid_t tid, uint32_t key, uint64_t period)
{
    struct perf_event_attr attributes = {
        .size = PERF_ATTR_SIZE_VER7,
        .type = plan->counter.type,
        .config = plan->counter.config,
        .sample_period = period,
        .sample_type = PERF_SAMPLE_CALLCHAIN,
        .sample_max_stack = KERNEL_FRAME_LIMIT,
        .disabled = 1,
        .exclude_kernel = plan->user_only != 0,
        .exclude_hv = 1,
        .exclude_callchain_user = 1,
        .remove_on_exec = 1,
        .sigtrap = 1,
        .sig_data = PERF_SIGNATURE | key,
    };
    return (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Before Linux 6.1 the signal was sent from an interrupt, and could end a wait early. */
static bool kernel_defers_traps(void)
{
    struct utsname system;
    if (uname(&system) != 0)
        return false;
    int version[2] = { 0, 0 };
    const char *text = system.release;
    for (int part = 0; part < 2 && *text; part++, text++)
        for (; *text >= '0' && *text <= '9'; text++)
            version[part] = version[part] * 10 + (*text - '0');
    return version[0] > 6 || (version[0] == 6 && version[1] >= 1);
}

static uint32_t probe(RingPlan *plan, bool needs_kernel)
{
    if (!kernel_defers_traps())
        return SOURCE_STATE_OLD_KERNEL;
    int fd = open_event(plan, 0, 0, plan->period);
    if (fd < 0 && errno == EACCES && !needs_kernel) {
        plan->user_only = true;
        fd = open_event(plan, 0, 0, plan->period);
    }
    if (fd < 0)
        return SOURCE_STATE_ERRNO + (uint32_t)errno;
    close(fd);
    return signal_take(SIGTRAP, perf_handle_trap_sigsafe, true) ? SOURCE_STATE_ON : SOURCE_STATE_NO_SIGNAL;
}

static bool replace_plans(const RingPlan *wanted)
{
    threads_lock();
    bool changed = memcmp(plans, wanted, sizeof plans) != 0;
    memcpy(plans, wanted, sizeof plans);
    threads_unlock();
    return changed;
}

bool perf_plan(const Configure *configure)
{
    RingPlan wanted[PERF_RING_LIMIT] = { 0 };
    for (int ring = 0; ring < PERF_RING_LIMIT; ring++) {
        Source source = (Source)(SOURCE_PERF_CLOCK + ring);
        if (!source_wanted(source)) {
            source_report(source, SOURCE_STATE_OFF);
            continue;
        }
        RingPlan plan = { { PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK }, agent.intervals[SOURCE_CPU], false };
        if (ring != CLOCK_RING)
            plan = (RingPlan){ configure->sources[source].counter, agent.intervals[source], false };
        bool happens_in_kernel =
            plan.counter.type == PERF_TYPE_SOFTWARE && plan.counter.config == PERF_COUNT_SW_CONTEXT_SWITCHES;
        uint32_t state = probe(&plan, ring == CLOCK_RING || happens_in_kernel);
        source_report(source, state);
        if (state == SOURCE_STATE_ON)
            wanted[ring] = plan;
    }
    return replace_plans(wanted);
}

void perf_clear_plan(void)
{
    replace_plans((RingPlan[PERF_RING_LIMIT]){ 0 });
}

bool perf_check_signal(void)
{
    bool lost = false;
    for (int ring = 0; ring < PERF_RING_LIMIT; ring++) {
        if (plans[ring].period && !signal_take(SIGTRAP, perf_handle_trap_sigsafe, false)) {
            source_report((Source)(SOURCE_PERF_CLOCK + ring), SOURCE_STATE_NO_SIGNAL);
            lost = true;
        }
    }
    if (lost)
        perf_clear_plan();
    return lost;
}

/* A timer stands in for the clock, but nothing does for a counter, whose totals would be too low. */
static void report_lost_thread(int ring, int cause)
{
    if (ring != CLOCK_RING && cause != ESRCH)
        source_report((Source)(SOURCE_PERF_CLOCK + ring), SOURCE_STATE_ERRNO + (uint32_t)cause);
}

/* A control page and a page of records. Pages have up to 64 KiB on aarch64. */
static size_t ring_bytes(void)
{
    return 2 * (size_t)sysconf(_SC_PAGESIZE);
}

static void start_ring(ThreadSlot *slot, int ring)
{
    int fd = open_event(&plans[ring], slot->tid, slot->key, plans[ring].period);
    if (fd < 0) {
        report_lost_thread(ring, errno);
        return;
    }
    void *memory = mmap(NULL, ring_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory != MAP_FAILED) {
        slot->perf_rings[ring] = memory;
        ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    } else {
        report_lost_thread(ring, ENOMEM);
    }
    close(fd);
}

bool perf_thread_start(ThreadSlot *slot)
{
    for (int ring = 0; ring < PERF_RING_LIMIT; ring++)
        if (plans[ring].period)
            start_ring(slot, ring);
    return slot->perf_rings[CLOCK_RING] != NULL;
}

void perf_thread_stop(ThreadSlot *slot)
{
    for (int ring = 0; ring < PERF_RING_LIMIT; ring++) {
        void *memory = atomic_exchange(&slot->perf_rings[ring], NULL);
        if (!memory)
            continue;
        while (slot->reading_perf) /* for the microseconds that its handler takes */
            sched_yield();
        munmap(memory, ring_bytes());
    }
}
