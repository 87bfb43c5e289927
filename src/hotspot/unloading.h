/* unloading.h: when the JVM last unloaded classes. Their memory and their code's goes to others, so what is read
 * after that may not be what an earlier sample meant.
 * Ownership: it borrows the memory, and allocates nothing.
 * Threads: the JVM's. */
#pragma once
#include "hotspot/memory.h"

typedef struct {
    Memory *memory;
    uint64_t counter, count; /* the address of the JVM's counter, or 0, and its value when last read */
    int64_t checked_at, noticed_at;
    int64_t sample_time; /* of the one that is being walked */
} Unloading;

Unloading unloading_watch(Memory *memory, uint64_t counter);
/* Call it before memory is read for a batch, so that earlier unloading does not count against later samples. */
void unloading_check(Unloading *unloading);
/* Whether any may have come between the sample and what has been read for it. */
bool unloading_followed_sample(Unloading *unloading);
