/* pauses.h: lists the times when a JVM stood still: the agent's pauses, and the throttling of its cgroup.
 * Ownership: it borrows the JVM and the recording, and owns a descriptor.
 * Threads: the JVM's.
 * Memory: none of its own. */
#pragma once
#include "attach/cgroup.h"
#include "hotspot/hotspot.h"
#include "session/ring.h"
#include "store/recording.h"

/* The last call of System.gc() that the agent has sampled. */
typedef struct {
    uint64_t number;
    StackId stack; /* held by whoever has this */
} GcCall;

void pauses_read_record(const Hotspot *vm, const Record *record, int64_t time, GcCall call, Recording *recording);

typedef struct {
    int cgroup;
    int64_t checked_at, period_read_at;
    int64_t quota_period; /* 0 while there is no quota */
    Throttling counted;
} ThrottleWatch;

/* proc and root are the JVM's /proc directory and its /. */
void throttle_watch_start(ThrottleWatch *watch, int proc, int root);
void throttle_watch_check(ThrottleWatch *watch, Recording *recording); /* if it is time */
void throttle_watch_stop(ThrottleWatch *watch);
