/* memory_watch.h: takes accounts of a JVM's memory when that has changed, and notices the kernel's OOM killer.
 * Ownership: it borrows what it is started with, and owns its descriptor of the cgroup.
 * Threads: the JVM's.
 * Memory: see hotspot/residency.h. */
#pragma once
#include "hotspot/residency.h"
#include "session/agent_link.h"
#include "store/recording.h"

typedef struct {
    ResidencySources sources;
    GArray *fixed_ranges;
    Recording *recording;
    int cgroup;
    int64_t heap_limit;
    int64_t resident, account_at; /* of the last account */
    int64_t checked_at, paid_until;
    double oom_kills;
    int64_t oom_kill_at;
} MemoryWatch;

void memory_watch_start(MemoryWatch *watch, const Hotspot *vm, AgentLink *link, Recording *recording);
void memory_watch_stop(MemoryWatch *watch);
/* Call after each batch. */
void memory_watch_check(MemoryWatch *watch, const FrameBufferControl *control, bool is_asked);
/* Whether the OOM killer has just struck in the JVM's cgroup. The cgroup goes soon after its last process. */
bool memory_watch_saw_oom_kill(MemoryWatch *watch);
