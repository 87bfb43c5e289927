/* unloading.h: when the JVM last unloaded classes. Their memory and their code's goes to others, so what is read
 * after that may not be what an earlier sample meant.
 * Ownership: it borrows the memory, and allocates nothing.
 * Threads: the JVM's. */
#pragma once
#include "hotspot/memory.h"

typedef struct {
    Memory *memory;
    uint64_t counter, count; /* the address of the JVM's counter, or 0, and its value when last read */
    uint64_t count_before_batch;
    int64_t checked_at;
    int64_t noticed_at, noticed_before; /* the last two times that it had risen */
    int64_t sample_time;                /* of the one that is being walked */
} Unloading;

Unloading unloading_watch(Memory *memory, uint64_t counter);
/* Call it before memory is read for a batch, so that earlier unloading does not count against later samples. */
void unloading_start_batch(Unloading *unloading);
/* Whether any may have come between the sample and something that was read at that time. */
bool unloading_came_between(Unloading *unloading, int64_t read_at);
/* Whether it has happened twice in the last few seconds. */
bool unloading_is_constant(const Unloading *unloading);
