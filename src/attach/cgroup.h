/* cgroup.h: a process's control groups, of either version. proc and root are its /proc directory and its /.
 * Threads: any; it keeps no state. The caller closes a directory. */
#pragma once

#include <stdint.h>

/* The directory of its group for that controller, or -1. */
int cgroup_open(int proc, int root, const char *controller);
/* The number after the key, or at the start of the file if the key is "". Or NaN. */
double cgroup_number(int group, const char *file, const char *key);
/* These are for a directory of the memory controller. Each is NaN if there is none. */
double cgroup_memory_usage(int group);
double cgroup_memory_limit(int group);
double cgroup_oom_kills(int group);
/* These are for a directory of the cpu controller. */
typedef struct {
    double periods, seconds; /* in which the quota ran out, and for which it held the group back; or NaN */
} Throttling;

Throttling cgroup_throttling(int group);
int64_t cgroup_quota_period(int group); /* in nanoseconds; 0 if it has no quota */
/* The pids.max that has no room for so many more threads, in its group or any that we can see above it. Or NaN. */
double cgroup_find_full_pids(int proc, int root, uint64_t more);
