/* live_heap.h: the stacks of the allocations whose objects the agent is watching. Threads: one. */
#pragma once
#include "collector/ring.h"
#include "profile/tally.h"

typedef struct LiveHeap LiveHeap;

LiveHeap *live_heap_create(void);
void live_heap_destroy(LiveHeap *heap);
void live_heap_note_allocation(LiveHeap *heap, uint64_t object_id, const Sample *sample);
/* Forgets the objects that have gone, and returns those that have survived a collection. NULL if the record is bad. */
SampleSet *live_heap_read_report(LiveHeap *heap, const Record *record);
