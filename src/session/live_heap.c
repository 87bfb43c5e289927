#include "session/live_heap.h"

#include <string.h>

enum { OBJECT_LIMIT = 1 << 15, CLASS_LIMIT = 4096 };

typedef struct {
    StackId stack;
    LabelSet labels;
    uint32_t report; /* the last that listed it */
} Origin;

struct LiveHeap {
    GHashTable *origins; /* by object id */
    Event event;
    uint32_t report;
    uint64_t last_id;
    Tally classes[OBJECT_STAGES]; /* all but the first as of the last report */
};

static void origin_destroy(void *data)
{
    Origin *origin = data;
    stack_release(origin->stack);
    stack_release(origin->labels);
    g_free(origin);
}

LiveHeap *live_heap_create(Event snapshot)
{
    LiveHeap *heap = g_new0(LiveHeap, 1);
    heap->event = snapshot;
    heap->origins = g_hash_table_new_full(NULL, NULL, NULL, origin_destroy);
    return heap;
}

void live_heap_destroy(LiveHeap *heap)
{
    g_hash_table_unref(heap->origins);
    for (ObjectStage stage = 0; stage < OBJECT_STAGES; stage++)
        tally_clear(&heap->classes[stage]);
    g_free(heap);
}

static void add_to_class(const LiveHeap *heap, Tally *tally, Sample sample)
{
    Frame *class = (Frame *)(uintptr_t)stack_leaf(sample.stack);
    Sample row = { stack_intern(&class, 1), NO_LABELS,    EVENT_ALLOC,    sample.count,
                   sample.weight,           sample.taken, sample.variance };
    if (heap->classes[OBJECTS_ALLOCATED].length >= CLASS_LIMIT &&
        !tally_find(&heap->classes[OBJECTS_ALLOCATED], &row)) {
        stack_release(row.stack);
        row.stack = stack_of_mark(MARK_OTHER);
    }
    tally_add(tally, &row);
    stack_release(row.stack);
}

/* What is no longer watched has been collected. Both are estimates, so the difference can come out below zero. */
static void update_classes(LiveHeap *heap, const Tally *survivors, const Tally *young)
{
    Tally watched = { 0 };
    tally_clear(&heap->classes[OBJECTS_LIVE]);
    tally_clear(&heap->classes[OBJECTS_COLLECTED]);
    for (uint32_t i = 0; i < survivors->length; i++) {
        add_to_class(heap, &heap->classes[OBJECTS_LIVE], survivors->samples[i]);
        add_to_class(heap, &watched, survivors->samples[i]);
    }
    for (uint32_t i = 0; i < young->length; i++)
        add_to_class(heap, &watched, young->samples[i]);
    for (uint32_t i = 0; i < heap->classes[OBJECTS_ALLOCATED].length; i++) {
        Sample row = heap->classes[OBJECTS_ALLOCATED].samples[i];
        const Sample *kept = tally_find(&watched, &row);
        row.count = MAX(row.count - (kept ? kept->count : 0), 0);
        row.weight = MAX(row.weight - (kept ? kept->weight : 0), 0);
        row.taken -= MIN(row.taken, kept ? kept->taken : 0);
        row.variance = row.weight > 0 ? row.variance + (kept ? kept->variance : 0) : 0;
        tally_add(&heap->classes[OBJECTS_COLLECTED], &row);
    }
    tally_clear(&watched);
}

SampleSet *live_heap_classes(const LiveHeap *heap, ObjectStage stage)
{
    return tally_copy(&heap->classes[stage]);
}

void live_heap_note_allocation(LiveHeap *heap, uint64_t object_id, const Sample *sample)
{
    if (heap->event == EVENT_LIVE)
        add_to_class(heap, &heap->classes[OBJECTS_ALLOCATED], *sample);
    if (object_id == 0 || g_hash_table_size(heap->origins) >= OBJECT_LIMIT)
        return;
    Origin origin = { stack_hold(sample->stack), stack_hold(sample->labels), heap->report };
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
    heap->report++;
    heap->last_id = report.last_id;
    Tally survivors = { 0 }, young = { 0 };
    Origin lost = { stack_of_mark(MARK_DROPPED), NO_STACK, 0 };
    for (size_t i = 0; i < record->header.variable_bytes / sizeof(LiveObject); i++) {
        LiveObject object;
        memcpy(&object, record->variable + i * sizeof(LiveObject), sizeof object);
        Origin *origin = g_hash_table_lookup(heap->origins, GSIZE_TO_POINTER(object.id));
        origin = origin ? origin : &lost;
        origin->report = heap->report;
        Sample sample = { origin->stack, origin->labels, (uint8_t)heap->event, (int64_t)(object.count & INT64_MAX),
                          (int64_t)(object.weight & INT64_MAX) };
        sample_reckon_error(&sample);
        tally_add(object.id < report.collected_id ? &survivors : &young, &sample);
    }
    if (heap->event == EVENT_LIVE)
        update_classes(heap, &survivors, &young);
    tally_clear(&young);
    stack_release(lost.stack);
    g_hash_table_foreach_remove(heap->origins, has_gone, heap);
    return tally_take(&survivors);
}

GHashTable *live_heap_origins(const LiveHeap *heap)
{
    GHashTable *stacks = g_hash_table_new_full(NULL, NULL, NULL, stack_release_element);
    GHashTableIter each;
    g_hash_table_iter_init(&each, heap->origins);
    for (void *id, *origin; g_hash_table_iter_next(&each, &id, &origin);)
        g_hash_table_insert(stacks, id, GUINT_TO_POINTER(stack_hold(((const Origin *)origin)->stack)));
    return stacks;
}
