#include "exporters/readers/jfr_backlog.h"

#include "base/clock.h"

typedef struct {
    const uint8_t *at;
    int64_t ticks, bytes;
} Earliest;

/* Each thread's first event of that type, by the thread's id. */
static GHashTable *find_earliest(JfrChunk *chunk, const char *type, const char *thread, const char *bytes)
{
    const JfrClass *class = jfr_class_named(chunk, type);
    GHashTable *found = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    size_t offset = 0;
    for (JfrValue event; jfr_next_event(chunk, &offset, &event);) {
        if (event.class != class)
            continue;
        void *id = GSIZE_TO_POINTER(jfr_number(chunk, jfr_field(chunk, event, thread), "javaThreadId"));
        Earliest own = { event.at, jfr_number(chunk, event, "startTime"), jfr_number(chunk, event, bytes) };
        const Earliest *other = g_hash_table_lookup(found, id);
        if (!other || own.ticks < other->ticks)
            g_hash_table_insert(found, id, g_memdup2(&own, sizeof own));
    }
    return found;
}

void jfr_backlog_begin(JfrChunk *chunk, GHashTable *pending)
{
    g_autoptr(GHashTable) totals = find_earliest(chunk, "jdk.ThreadAllocationStatistics", "thread", "allocated");
    /* They are written as a chunk begins, and again as it ends. */
    const JfrHeader *header = jfr_header(chunk);
    double halfway = (double)header->start_ticks + in_seconds(header->duration) / 2 * (double)header->ticks_a_second;
    g_hash_table_remove_all(pending);
    GHashTableIter each;
    g_hash_table_iter_init(&each, totals);
    for (void *id, *value; g_hash_table_iter_next(&each, &id, &value);) {
        const Earliest *total = value;
        if (total->bytes > 0 && (double)total->ticks < halfway)
            g_hash_table_insert(pending, id, GSIZE_TO_POINTER(total->bytes));
    }
}

GHashTable *jfr_backlog_take(JfrChunk *chunk, GHashTable *pending)
{
    g_autoptr(GHashTable) samples = find_earliest(chunk, "jdk.ObjectAllocationSample", "eventThread", "weight");
    GHashTable *backlogs = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, samples);
    for (void *id, *value; g_hash_table_iter_next(&each, &id, &value);) {
        const Earliest *sample = value;
        int64_t before = (int64_t)GPOINTER_TO_SIZE(g_hash_table_lookup(pending, id));
        /* A much lighter one has followed the sample of an earlier recording. */
        if (g_hash_table_remove(pending, id) && sample->bytes > before / 2)
            g_hash_table_insert(backlogs, (void *)(uintptr_t)sample->at, GSIZE_TO_POINTER(MIN(sample->bytes, before)));
    }
    return backlogs;
}
