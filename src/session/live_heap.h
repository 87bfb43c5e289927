/* live_heap.h: the stacks of the allocations whose objects or blocks the agent is watching.
 * Ownership: it holds those stacks and their labels. The caller holds the sets that it returns.
 * Threads: the JVM's.
 * Memory: 32,768 objects, and 4,096 classes; further classes count as [other]. */
#pragma once
#include "model/tally.h"
#include "session/ring.h"

typedef struct LiveHeap LiveHeap;

LiveHeap *live_heap_create(Event snapshot); /* only that of the Java heap has classes */
void live_heap_destroy(LiveHeap *heap);
/* For every allocation. object_id is 0 for one that is not watched. */
void live_heap_note_allocation(LiveHeap *heap, uint64_t object_id, const Sample *sample);
/* Forgets the objects that have gone, and returns those that have survived a collection. */
SampleSet *live_heap_read_report(LiveHeap *heap, const Record *record);

/* The StackId of each watched object, by its id. The caller frees the table, which holds them. */
GHashTable *live_heap_origins(const LiveHeap *heap);

/* What is neither live nor collected has not met a collection yet. */
typedef enum { OBJECTS_ALLOCATED, OBJECTS_LIVE, OBJECTS_COLLECTED, OBJECT_STAGES } ObjectStage;

/* Objects and bytes, with a class as each row's only frame. The caller holds the result. */
SampleSet *live_heap_classes(const LiveHeap *heap, ObjectStage stage);
