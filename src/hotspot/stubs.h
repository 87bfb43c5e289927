/* stubs.h: the names of HotSpot's generated routines, many of which share one blob.
 * Ownership: it holds the frames, and borrows the code heaps.
 * Threads: the JVM's.
 * Memory: 4,096 routines, and 1,024 more names of blobs. */
#pragma once
#include "hotspot/blobs.h"

typedef struct {
    Range code;
    Frame *frame;
} Stub;

typedef struct Stubs Stubs;

Stubs *stubs_create(const CodeHeaps *heaps);
void stubs_destroy(Stubs *stubs);
/* The routine that holds pc, or else the whole blob. Its frame lives as long as stubs does. */
Stub stubs_find(Stubs *stubs, const Blob *blob, uint64_t pc);
