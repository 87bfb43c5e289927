#include "store/disk_writer.h"

#include "base/clock.h"
#include "base/lock.h"
#include "base/log.h"
#include "model/shaping.h"
#include "store/merging.h"
#include "store/stack_count.h"
#include "store/stored_window.h"

#define MERGED_SPAN (10 * MINUTE)
#define LOG_SPACING (10 * MINUTE)
#define LISTING_PERIOD MINUTE

enum {
    QUEUE_LIMIT = 256,
    QUEUE_ROW_LIMIT = 1 << 18,
    SHORT_QUEUE = 4,
    QUEUE_STACK_BYTES = 16 << 20,
    NODE_LIMIT = 1 << 17, /* of one window, which takes about 100 bytes for each while it is read */
    MERGED_ROWS = 8192,
    MERGED_FRACTION = 4, /* of the disk, once it is full */
    WINDOW_FRACTION = 8, /* that one window may take */
    FEWEST_ROWS = 160,
    ATTEMPTS = 8,
};

typedef struct {
    Window *window; /* or NULL for an exit */
    Resource *resource;
    ExitCause cause;
    int64_t unix_time;
} Entry;

struct DiskWriter {
    Database *database;
    int64_t limit;
    GThread *thread;
    int64_t merged_until, quiet_until, listed_at; /* the thread's own */

    GMutex mutex;
    GCond changed;
    GQueue queue;
    size_t queued_rows;
    bool is_finishing, has_finished;
    DiskCounts counts;
    GHashTable *jvms; /* NULL until they are known */
};

static void entry_destroy(Entry *entry)
{
    g_clear_pointer(&entry->window, window_release);
    resource_release(entry->resource);
    g_free(entry);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entry, entry_destroy)

static GBytes *pack_to_fit(const DiskWriter *writer, Window *whole)
{
    g_autoptr(Window) window = window_hold(whole);
    for (size_t rows = SIZE_MAX;;) {
        bool is_least = window->detail == DETAIL_THINNED && (window_rows(window) >= rows || rows <= FEWEST_ROWS);
        g_autoptr(GBytes) packed =
            is_least || window_count_nodes(window) <= NODE_LIMIT ? stored_window_pack(window) : NULL;
        if (is_least || (packed && (int64_t)g_bytes_get_size(packed) <= writer->limit / WINDOW_FRACTION))
            return g_steal_pointer(&packed);
        rows = window_rows(window);
        g_autoptr(Window) coarse = window_coarsen(window);
        window_release(window);
        window = window_without_faster_requests(coarse);
    }
}

/* A damaged part is left out. One that may be readable later stops the merge. */
static bool merge_parts(DiskWriter *writer, const StoredRows *parts, GError **error)
{
    g_autoptr(Window) merged = NULL;
    StoredRow row = { 0 };
    for (guint i = 0; i < parts->list->len; i++) {
        const StoredRow *part = stored_row(parts, i);
        g_autoptr(GError) problem = NULL;
        g_autoptr(Window) window = stored_window_load(writer->database, part, &problem);
        if (g_error_matches(problem, DATABASE_ERROR, DATABASE_FAILED)) {
            g_propagate_error(error, g_steal_pointer(&problem));
            return false;
        }
        g_autoptr(Window) earlier = window ? g_steal_pointer(&merged) : NULL;
        if (!window)
            continue;
        merged = window_merge_within((Window *[]){ earlier ? earlier : window, window }, earlier ? 2 : 1, MERGED_ROWS);
        row = (StoredRow){ .jvm = part->jvm,
                           .start = earlier ? row.start : part->start,
                           .end = part->end,
                           .first = earlier ? row.first : part->first,
                           .last = part->last,
                           .sampled = add_saturating(row.sampled, part->sampled),
                           .tier = TIER_MERGED };
    }
    g_autoptr(GBytes) packed = merged ? pack_to_fit(writer, merged) : NULL;
    return database_add(writer->database, &row, packed, parts, error);
}

static bool merge_before(DiskWriter *writer, int64_t unix_time, GError **error)
{
    for (;;) {
        g_auto(StoredRows) parts = { 0 };
        if (!database_list_unmerged(writer->database, MERGED_SPAN, unix_time, &parts, error))
            return false;
        if (parts.list->len == 0)
            return true;
        if (!merge_parts(writer, &parts, error))
            return false;
    }
}

/* Returns false if there is nothing to remove. On a full disk, a window goes even if it cannot be merged first. */
static bool remove_oldest(DiskWriter *writer, const DatabaseUsage *usage, GError **error)
{
    bool of_merged = !usage->oldest[TIER_WHOLE] || usage->merged_bytes > usage->used_bytes / MERGED_FRACTION;
    if (!of_merged && usage->oldest_unmerged_start)
        merge_before(writer, usage->oldest_unmerged_start + 1, NULL);
    int64_t id = usage->oldest[of_merged ? TIER_MERGED : TIER_WHOLE];
    return id && database_remove(writer->database, id, error);
}

/* Until that many bytes are in use at most. */
static bool make_room(DiskWriter *writer, int64_t most, GError **error)
{
    DatabaseUsage usage;
    while (database_measure(writer->database, &usage, error) && usage.used_bytes > most &&
           remove_oldest(writer, &usage, error))
        continue;
    LOCK_SCOPE(&writer->mutex);
    writer->counts.used_bytes = *error ? writer->counts.used_bytes : usage.used_bytes;
    return !*error;
}

static bool write_window(DiskWriter *writer, const Window *window, GBytes *packed, int64_t limit, GError **error)
{
    StoredRow row = stored_window_row(window, TIER_WHOLE);
    return make_room(writer, limit - (int64_t)g_bytes_get_size(packed), error) &&
           database_add(writer->database, &row, packed, NULL, error);
}

static void warn(DiskWriter *writer, const char *message, const char *consequence)
{
    if (clock_now() < writer->quiet_until)
        return;
    writer->quiet_until = clock_now() + LOG_SPACING;
    log_write(LOG_WARN, "history.dir: %s; %s", message, consequence);
}

static void salvage(DiskWriter *writer, const GError *damage)
{
    bool is_kept;
    int64_t saved = database_salvage(writer->database, &is_kept);
    log_write(LOG_WARN, "history.dir: %s; a new file has the %" G_GINT64_FORMAT " windows that could be read%s",
              damage->message, saved, is_kept ? " and had room, and the old one is " DATABASE_FILE ".damaged" : "");
}

/* On a full disk, the oldest windows make room for the newest. */
static bool write_entry(DiskWriter *writer, const Entry *entry)
{
    g_autoptr(GBytes) packed = entry->window ? pack_to_fit(writer, entry->window) : NULL;
    int64_t limit = writer->limit;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        g_autoptr(GError) error = NULL;
        if (packed ? write_window(writer, entry->window, packed, limit, &error)
                   : database_add_exit(writer->database, entry->resource->id, entry->cause, entry->unix_time, &error))
            return true;
        if (error->code == DATABASE_DAMAGED && attempt == 0) {
            salvage(writer, error);
            continue;
        }
        bool is_full = error->code == DATABASE_FULL && packed;
        warn(writer, error->message,
             is_full ? "older windows make room" : "windows are kept in memory alone meanwhile");
        if (!is_full)
            break;
        limit = MIN(limit, disk_writer_counts(writer).used_bytes) - (int64_t)g_bytes_get_size(packed) / 2;
    }
    return false;
}

static void list_jvms(DiskWriter *writer)
{
    g_auto(StoredRows) rows = { 0 };
    writer->listed_at = clock_now();
    if (!database_list_last(writer->database, &rows, NULL))
        return;
    GHashTable *jvms = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < rows.list->len; i++)
        g_hash_table_add(jvms, g_strdup(stored_row(&rows, i)->jvm));
    LOCK_SCOPE(&writer->mutex);
    g_clear_pointer(&writer->jvms, g_hash_table_unref);
    writer->jvms = jvms;
}

static void tidy_up(DiskWriter *writer, const Window *window)
{
    int64_t span_start = window->unix_start / MERGED_SPAN * MERGED_SPAN;
    g_autoptr(GError) error = NULL;
    if (span_start != writer->merged_until && merge_before(writer, span_start, NULL))
        make_room(writer, writer->limit, &error);
    writer->merged_until = span_start;
    database_shrink(writer->database, writer->limit);
    if (!disk_writer_has_jvm(writer, window->resource->id) || clock_now() - writer->listed_at >= LISTING_PERIOD)
        list_jvms(writer);
}

static size_t rows_of(const Entry *entry)
{
    const Window *window = entry->window;
    return window ? window_rows(window) + (window->timed ? window->timed->length : 0) : 0;
}

/* Under the lock. */
static Entry *pop(DiskWriter *writer)
{
    Entry *entry = g_queue_pop_head(&writer->queue);
    writer->queued_rows -= entry ? rows_of(entry) : 0;
    return entry;
}

static Entry *await_entry(DiskWriter *writer)
{
    LOCK_SCOPE(&writer->mutex);
    while (writer->queue.length == 0 && !writer->is_finishing)
        g_cond_wait(&writer->changed, &writer->mutex);
    writer->has_finished = writer->queue.length == 0;
    g_cond_broadcast(&writer->changed);
    return pop(writer);
}

static void *run(void *data)
{
    DiskWriter *writer = data;
    list_jvms(writer);
    for (;;) {
        g_autoptr(Entry) entry = await_entry(writer);
        if (!entry)
            return NULL;
        bool is_written = write_entry(writer, entry);
        if (is_written && entry->window)
            tidy_up(writer, entry->window);
        LOCK_SCOPE(&writer->mutex);
        *(is_written ? &writer->counts.written : &writer->counts.dropped) += entry->window != NULL;
    }
}

DiskWriter *disk_writer_start(Database *database, int64_t limit)
{
    DiskWriter *writer = g_new0(DiskWriter, 1);
    writer->database = database;
    writer->limit = limit;
    g_mutex_init(&writer->mutex);
    g_cond_init(&writer->changed);
    writer->thread = g_thread_new("history", run, writer);
    return writer;
}

bool disk_writer_finish(DiskWriter *writer, int64_t deadline)
{
    g_mutex_lock(&writer->mutex);
    writer->is_finishing = true;
    g_cond_broadcast(&writer->changed);
    while (!writer->has_finished && g_cond_wait_until(&writer->changed, &writer->mutex, deadline / MICROSECOND))
        continue;
    bool has_finished = writer->has_finished;
    g_mutex_unlock(&writer->mutex);
    if (!has_finished)
        return false;
    g_thread_join(writer->thread);
    g_clear_pointer(&writer->jvms, g_hash_table_unref);
    g_cond_clear(&writer->changed);
    g_mutex_clear(&writer->mutex);
    g_free(writer);
    return true;
}

static bool holds_many_stacks(void)
{
    return stacks_unkept_memory() > QUEUE_STACK_BYTES;
}

static void push(DiskWriter *writer, const Entry *entry)
{
    GQueue given_up = G_QUEUE_INIT;
    g_mutex_lock(&writer->mutex);
    guint limit = holds_many_stacks() ? MAX(writer->queue.length, SHORT_QUEUE) : QUEUE_LIMIT;
    while (writer->queue.length >= limit || writer->queued_rows > QUEUE_ROW_LIMIT) {
        g_queue_push_tail(&given_up, pop(writer));
        writer->counts.dropped++;
    }
    g_queue_push_tail(&writer->queue, g_memdup2(entry, sizeof *entry));
    writer->queued_rows += rows_of(entry);
    g_cond_broadcast(&writer->changed);
    g_mutex_unlock(&writer->mutex);
    while (given_up.length > 0)
        entry_destroy(g_queue_pop_head(&given_up));
}

void disk_writer_add(DiskWriter *writer, Window *window)
{
    push(writer, &(Entry){ window_hold(window) });
}

void disk_writer_add_exit(DiskWriter *writer, Resource *resource, ExitCause cause, int64_t time)
{
    push(writer, &(Entry){ NULL, resource_hold(resource), cause, clock_to_unix(time) });
}

DiskCounts disk_writer_counts(DiskWriter *writer)
{
    LOCK_SCOPE(&writer->mutex);
    return writer->counts;
}

bool disk_writer_has_jvm(DiskWriter *writer, const char *id)
{
    LOCK_SCOPE(&writer->mutex);
    return !writer->jvms || g_hash_table_contains(writer->jvms, id);
}
