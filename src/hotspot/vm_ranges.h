/* vm_ranges.h: the addresses that HotSpot has set aside for its heap, its code, its collector and its threads.
 * Ownership: the caller frees a list.
 * Threads: the JVM's.
 * Memory: an entry for each of at most THREAD_SLOT_LIMIT threads. */
#pragma once
#include "hotspot/hotspot.h"
#include "model/memory_account.h"

typedef struct {
    Range range;
    Region region;
} VmRange;

/* All but the stacks, which stay as they are for the JVM's life. */
GArray *vm_ranges_fixed(const Hotspot *vm);
/* Those and the stacks of the Java threads, by rising address. None overlaps another. */
GArray *vm_ranges_with_stacks(const Hotspot *vm, const GArray *fixed);
