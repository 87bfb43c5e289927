/* code_heap.h: finds the code blob that holds an address, through HotSpot's segment maps.
 * Ownership: it borrows the memory and the layout, and allocates nothing.
 * Threads: the JVM's. */
#pragma once
#include "hotspot/layout.h"

enum { CODE_HEAP_LIMIT = 8 };

typedef struct {
    uint64_t address, segment_map;
    Range reserved;
    unsigned segment_shift;
} CodeHeap;

typedef struct {
    Memory *memory;
    const Layout *layout;
    CodeHeap heaps[CODE_HEAP_LIMIT];
    int count;
} CodeHeaps;

bool code_heaps_read(CodeHeaps *heaps, Memory *memory, const Layout *layout);
bool code_heaps_hold(const CodeHeaps *heaps, uint64_t address);
uint64_t code_heaps_find_blob(const CodeHeaps *heaps, uint64_t address); /* 0 if the place is free */
bool code_heaps_blob_is_used(const CodeHeaps *heaps, uint64_t blob);
void code_heaps_for_each_blob(const CodeHeaps *heaps, void (*visit)(uint64_t blob, void *context), void *context);
