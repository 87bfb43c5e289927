#include "session/memory_watch.h"

#include "attach/cgroup.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "hotspot/vm_facts.h"

#include <math.h>

#define CHECKING_PERIOD (900 * MILLISECOND)
#define LONGEST_GAP MINUTE
/* A large process takes a while to die. */
#define DYING_TIME (10 * SECOND)
/* Accounts get this fraction of a core, and can save up so much of it. */
#define COST_FRACTION 2000
#define SAVINGS (100 * MILLISECOND)

enum { CHANGE_FRACTION = 50 };

static void count_oom_kills(MemoryWatch *watch)
{
    double kills = cgroup_oom_kills(watch->cgroup);
    watch->oom_kill_at = kills > watch->oom_kills ? clock_now() : watch->oom_kill_at;
    watch->oom_kills = kills;
}

static void keep_alive(void *link)
{
    agent_link_keep_alive(link, clock_now());
}

void memory_watch_start(MemoryWatch *watch, const Hotspot *vm, AgentLink *link, Recording *recording)
{
    const int *descriptors = link->connection->descriptors;
    GArray *fixed_ranges = vm_ranges_fixed(vm);
    *watch = (MemoryWatch){
        { vm,
          fixed_ranges,
          descriptors[WELCOME_MAPS],
          descriptors[WELCOME_PAGEMAP],
          descriptors[WELCOME_PROC],
          { keep_alive, link } },
        fixed_ranges,
        recording,
        cgroup_open(descriptors[WELCOME_PROC], descriptors[WELCOME_ROOT], "memory"),
        .heap_limit = vm_heap_limit(vm->memory, &vm->layout),
        .paid_until = INT64_MIN,
        .oom_kills = NAN,
    };
    count_oom_kills(watch);
}

void memory_watch_stop(MemoryWatch *watch)
{
    descriptor_close(&watch->cgroup);
    g_array_unref(watch->fixed_ranges);
}

static int64_t whole_bytes(double bytes)
{
    return bytes >= 0 ? (int64_t)bytes : 0;
}

static void take_account(MemoryWatch *watch, const FrameBufferControl *control, int64_t now)
{
    ResidencySources *sources = &watch->sources;
    int64_t began = clock_thread_cpu();
    if (!memory_read_afresh(sources->vm->memory, sources->vm->metaspace_counter, &sources->metaspace_bytes,
                            sizeof sources->metaspace_bytes))
        sources->metaspace_bytes = 0;
    sources->direct_buffer_bytes = (int64_t)(control->direct_buffer_bytes & INT64_MAX);
    MemoryAccount account = { whole_milliseconds(now), .charged = whole_bytes(cgroup_memory_usage(watch->cgroup)),
                              .limit = whole_bytes(cgroup_memory_limit(watch->cgroup)),
                              .heap_limit = watch->heap_limit };
    if (residency_by_region(sources, account.regions))
        recording_add_memory(watch->recording, &account);
    watch->resident = memory_account_resident(&account);
    watch->account_at = now;
    watch->paid_until =
        MAX(watch->paid_until, now - SAVINGS * COST_FRACTION) + (clock_thread_cpu() - began) * COST_FRACTION;
}

void memory_watch_check(MemoryWatch *watch, const FrameBufferControl *control, bool is_asked)
{
    int64_t now = clock_now();
    if (!is_asked && now - watch->checked_at < CHECKING_PERIOD)
        return;
    watch->checked_at = now;
    count_oom_kills(watch);
    if (now >= watch->paid_until &&
        (is_asked || now - watch->account_at >= LONGEST_GAP ||
         llabs(residency_total(watch->sources.proc).all - watch->resident) > watch->resident / CHANGE_FRACTION))
        take_account(watch, control, now);
}

bool memory_watch_saw_oom_kill(MemoryWatch *watch)
{
    count_oom_kills(watch);
    return watch->oom_kill_at && clock_now() - watch->oom_kill_at < DYING_TIME;
}
