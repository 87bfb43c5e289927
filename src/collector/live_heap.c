#include "collector/live_heap.h"

#include <string.h>

enum { OBJECT_LIMIT = 1 << 15 };

typedef struct {
    StackId stack, thread;
    uint32_t report; /* the last that listed it */
} Origin;

struct LiveHeap {
    GHashTable *origins; /* by object id */
    uint32_t report;
    uint64_t last_id;
};

static void origin_destroy(void *data)
{
    Origin *origin = data;
    stack_release(origin->stack);
    stack_release(origin->thread);
    g_free(origin);
}

LiveHeap *live_heap_create(void)
{
    LiveHeap *heap = g_new0(LiveHeap, 1);
    heap->origins = g_hash_table_new_full(NULL, NULL, NULL, origin_destroy);
    return heap;
}

void live_heap_destroy(LiveHeap *heap)
{
    g_hash_table_unref(heap->origins);
    g_free(heap);
}

void live_heap_note_allocation(LiveHeap *heap, uint64_t object_id, const Sample *sample)
{
    if (g_hash_table_size(heap->origins) >= OBJECT_LIMIT)
        return;
    Origin origin = { stack_hold(sample->stack), stack_hold(sample->thread), heap->report };
    g_hash_table_insert(heap->origins, GSIZE_TO_POINTER(object_id), g_memdup2(&origin, sizeof origin));
}

static gboolean has_gone(void *id, void *origin, void *context)
{
    const LiveHeap *heap = context;
    return GPOINTER_TO_SIZE(id) <= heap->last_id && ((const Origin *)origin)->report != heap->report;
}

SampleSet *live_heap_read_report(LiveHeap *heap, const Record *record)
{
    LiveObjectsRecord report;
    record_copy_fixed(record, &report, sizeof report);
    if (report.object_bytes < sizeof(LiveObject))
        return NULL;
    heap->report++;
    heap->last_id = report.last_id;
    Tally survivors = { 0 };
    Origin lost = { stack_of_mark(MARK_DROPPED), NO_STACK, 0 };
    for (size_t i = 0; i < record->header.variable_bytes / report.object_bytes; i++) {
        LiveObject object;
        memcpy(&object, record->variable + i * report.object_bytes, sizeof object);
        Origin *origin = g_hash_table_lookup(heap->origins, GSIZE_TO_POINTER(object.id));
        origin = origin ? origin : &lost;
        origin->report = heap->report;
        if (object.id < report.collected_id)
            tally_add(&survivors,
                      &(Sample){ origin->stack, origin->thread, EVENT_LIVE, THREAD_STATE_NONE,
                                 (int64_t)(object.count & INT64_MAX), (int64_t)(object.weight & INT64_MAX) });
    }
    stack_release(lost.stack);
    g_hash_table_foreach_remove(heap->origins, has_gone, heap);
    return tally_take(&survivors);
}
