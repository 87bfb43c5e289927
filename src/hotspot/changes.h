/* changes.h: whether the JVM's code or classes can have changed since the last batch. While they cannot, what is
 * cached needs no check. Without the JVM's counters, they always can.
 * Ownership: it borrows the code heaps and their memory, and allocates nothing.
 * Threads: the JVM's. */
#pragma once
#include "hotspot/code_heap.h"

typedef struct {
    uint64_t fingerprint;
    int64_t changed_at;
} Watched;

typedef struct {
    const CodeHeaps *heaps;
    uint64_t compilations, loaded_classes, unloaded_classes; /* addresses of the JVM's counters, or 0 */
    Watched code, classes;
    uint64_t compiled; /* as of counted_at */
    int64_t counted_at, fast_until;
} Changes;

/* Call each of these once a batch, in a new epoch of the memory. */
bool changes_in_code(Changes *changes, int64_t now);
bool changes_in_classes(Changes *changes, int64_t now);
/* Whether the compilers are busy. A warm service still compiles a method now and then. */
bool changes_come_fast(Changes *changes, int64_t now);
