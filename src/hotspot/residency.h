/* residency.h: sorts a JVM's resident memory into regions.
 * Threads: the JVM's. It takes about 5 ms for each GiB outside the Java heap, and 5 us for each thread.
 * Memory: the lists of address_space.h and vm_ranges.h, while it runs. */
#pragma once
#include "hotspot/address_space.h"
#include "hotspot/vm_ranges.h"

typedef struct {
    const Hotspot *vm;
    const GArray *fixed_ranges;
    int maps, pagemap, proc;
    ScanProgress progress;
    /* These lie among other anonymous memory, so the JVM's own counts say how much of that they are. */
    int64_t metaspace_bytes, direct_buffer_bytes;
} ResidencySources;

typedef struct {
    int64_t all, of_files;
} ResidentBytes;

/* By the kernel's counters, which cost little. Zeros if the process has gone. */
ResidentBytes residency_total(int proc);
/* Returns false if the process has gone. */
bool residency_by_region(const ResidencySources *sources, int64_t regions[REGION_COUNT]);
