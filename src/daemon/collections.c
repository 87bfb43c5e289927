#include "daemon/collections.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/lock.h"
#include "query/problem.h"
#include "store/merging.h"

#include <string.h>

#define STOP_TIMEOUT (2 * SECOND)
/* How long a stopped one waits: for the client that timed it, or for a person who may resume it. */
#define TIMED_KEEPING MINUTE
#define UNTIMED_KEEPING HOUR

enum { COLLECTION_LIMIT = 16, UNMERGED_RUNS = 8, MERGED_ROW_LIMIT = 1 << 16 };

typedef struct {
    char *name, *events, *request;
    Target *target;
    Recording *recording;
    OpenWindow *open; /* NULL while it is stopped */
    GPtrArray *runs;
    int64_t duration; /* of the runs, without the gaps that a merged window spans */
    int64_t keeping, forget_at;
    RequestedRates requested;
    bool has_untimed_probes, awaits_stop;
    bool is_stopping; /* a stop waits for the JVM to end this very run */
} Collection;

struct Collections {
    GMutex mutex;
    GPtrArray *all;
};

static void close_reader_window(Collection *collection)
{
    if (!collection->open)
        return;
    GPtrArray *runs = collection->runs;
    Window *run = recording_close_reader_window(collection->recording, g_steal_pointer(&collection->open));
    collection->duration += run->end - run->start;
    g_ptr_array_add(runs, run);
    if (runs->len > UNMERGED_RUNS) {
        g_ptr_array_insert(runs, 2, window_merge_within((Window *const *)runs->pdata, 2, MERGED_ROW_LIMIT));
        g_ptr_array_remove_range(runs, 0, 2);
    }
    collection->forget_at = clock_now() + collection->keeping;
    target_replan(collection->target);
}

static void collection_destroy(void *data)
{
    Collection *collection = data;
    close_reader_window(collection);
    g_ptr_array_unref(collection->runs);
    target_release(collection->target);
    g_free(collection->name);
    g_free(collection->request);
    g_free(collection->events);
    g_free(collection);
}

Collections *collections_create(void)
{
    Collections *collections = g_new0(Collections, 1);
    g_mutex_init(&collections->mutex);
    collections->all = g_ptr_array_new_with_free_func(collection_destroy);
    return collections;
}

void collections_destroy(Collections *collections)
{
    g_ptr_array_unref(collections->all);
    g_mutex_clear(&collections->mutex);
    g_free(collections);
}

static bool is_running(Collection *collection)
{
    if (collection->open && recording_reader_window_is_done(collection->recording, collection->open))
        close_reader_window(collection);
    return collection->open != NULL;
}

static Collection *find(const Collections *collections, const char *name, GError **error)
{
    for (guint i = 0; i < collections->all->len; i++)
        if (strcmp(((const Collection *)collections->all->pdata[i])->name, name) == 0)
            return collections->all->pdata[i];
    fail_with_code(error, QUERY_ERROR, QUERY_NOT_FOUND, "there is no collection \"%s\"; start one first", name);
    return NULL;
}

static bool open_reader_window(Collections *collections, const char *name, Target *target,
                               const CollectionRequest *wanted, bool resume, GError **error)
{
    LOCK_SCOPE(&collections->mutex);
    Collection *collection = find(collections, name, NULL);
    if (collection && is_running(collection))
        return fail_with_code(error, QUERY_ERROR, QUERY_CONFLICT, "\"%s\" has been started already; stop it first",
                              name);
    if (!collection && collections->all->len >= COLLECTION_LIMIT)
        return fail_with_code(error, QUERY_ERROR, QUERY_TOO_MANY,
                              "there are %d collections, which is the limit; delete one", COLLECTION_LIMIT);
    g_auto(TargetStatus) status = target_status(target);
    int64_t start = whole_milliseconds(clock_now()) + MILLISECOND;
    OpenWindow *open = status.recording
                           ? recording_open_reader_window(status.recording, &wanted->requested, start,
                                                          wanted->duration ? start + wanted->duration : INT64_MAX)
                           : NULL;
    if (!open)
        return query_fail_as_not_sampling(&status, error);

    if (collection && (!resume || collection->target != target))
        g_ptr_array_remove(collections->all, g_steal_pointer(&collection));
    if (!collection) {
        Collection fresh = {
            g_strdup(name), NULL, NULL, target_hold(target), status.recording, .runs = window_list_create()
        };
        g_ptr_array_add(collections->all, collection = g_memdup2(&fresh, sizeof fresh));
    }
    g_free(collection->events);
    collection->events = g_strdup(wanted->events);
    g_free(collection->request);
    collection->request = g_strdup(wanted->request);
    collection->open = open;
    collection->is_stopping = false;
    collection->requested = wanted->requested;
    collection->awaits_stop = !wanted->duration;
    collection->has_untimed_probes = wanted->methods && !wanted->duration;
    collection->keeping = wanted->duration ? TIMED_KEEPING : UNTIMED_KEEPING;
    return true;
}

bool collections_start(Collections *collections, const char *name, Target *target, const CollectionRequest *wanted,
                       bool resume, GError **error)
{
    g_auto(TargetStatus) status = target_status(target);
    g_autofree char *probes = g_strconcat(PROBES_PREFIX, name, NULL);
    ProbeSpec probe_spec = { wanted->methods, .stacks = true, .threshold = wanted->threshold,
                             .duration = wanted->duration };
    if (wanted->methods && status.state != TARGET_PROFILING)
        return query_fail_as_not_sampling(&status, error);
    if (wanted->methods && !prober_add(status.prober, probes, &probe_spec, error))
        return query_fail_as_probe(error);
    bool opened = open_reader_window(collections, name, target, wanted, resume, error);
    if (!opened && wanted->methods)
        prober_remove(status.prober, probes);
    target_replan(target);
    return opened;
}

/* This waits for the JVM, so it is done with no lock. */
static void remove_probes(Collections *collections, const char *name, bool even_if_running)
{
    g_mutex_lock(&collections->mutex);
    Collection *collection = find(collections, name, NULL);
    if (collection && collection->open && !even_if_running)
        collection = NULL;
    if (collection)
        collection->has_untimed_probes = false;
    g_auto(TargetStatus) status = collection ? target_status(collection->target) : (TargetStatus){ 0 };
    g_mutex_unlock(&collections->mutex);
    g_autofree char *probes = g_strconcat(PROBES_PREFIX, name, NULL);
    if (status.prober)
        prober_remove(status.prober, probes);
}

void collections_tend(Collections *collections)
{
    LOCK_SCOPE(&collections->mutex);
    for (guint i = collections->all->len; i-- > 0;) {
        Collection *collection = collections->all->pdata[i];
        if (is_running(collection))
            continue;
        /* A pause ends a collection, but not its probes. */
        g_auto(TargetStatus) status = target_status(collection->target);
        g_autofree char *probes = g_strconcat(PROBES_PREFIX, collection->name, NULL);
        if (collection->has_untimed_probes && status.prober)
            prober_remove_soon(status.prober, probes);
        collection->has_untimed_probes = false;
        if (clock_now() > collection->forget_at)
            g_ptr_array_remove_index(collections->all, i);
    }
}

/* Returns the JVM that is to reach that end, which the caller holds; or NULL if it does not run. */
static Target *shorten(Collections *collections, const char *name, int64_t end, GError **error)
{
    LOCK_SCOPE(&collections->mutex);
    Collection *collection = find(collections, name, error);
    if (collection)
        collection->awaits_stop = false;
    if (!collection || !is_running(collection))
        return NULL;
    collection->is_stopping = true;
    recording_shorten_reader_window(collection->recording, collection->open, end);
    return target_hold(collection->target);
}

static void close_now(Collections *collections, const char *name)
{
    LOCK_SCOPE(&collections->mutex);
    Collection *collection = find(collections, name, NULL);
    if (collection && collection->is_stopping) /* or else it has been started again */
        close_reader_window(collection);
}

bool collections_stop(Collections *collections, const char *name, GError **error)
{
    int64_t end = whole_milliseconds(clock_now()) + MILLISECOND;
    g_autoptr(Target) target = shorten(collections, name, end, error);
    if (target) {
        g_autoptr(JvmCommand) command = target_send(target, COMMAND_CATCH_UP, end, STOP_TIMEOUT);
        jvm_command_await(command, NO_CANCELLATION);
        close_now(collections, name);
    }
    remove_probes(collections, name, false);
    return !*error;
}

bool collections_remove(Collections *collections, const char *name, GError **error)
{
    remove_probes(collections, name, true);
    LOCK_SCOPE(&collections->mutex);
    Collection *collection = find(collections, name, error);
    return collection && g_ptr_array_remove(collections->all, collection);
}

static void add_windows(Collection *collection, GPtrArray *windows)
{
    bool running = is_running(collection);
    for (guint i = 0; i < collection->runs->len; i++)
        g_ptr_array_add(windows, window_hold(collection->runs->pdata[i]));
    if (running)
        g_ptr_array_add(windows, recording_copy_reader_window(collection->recording, collection->open));
}

static void clear_status(void *element)
{
    CollectionStatus *status = element;
    g_free(status->name);
    g_free(status->events);
    g_free(status->request);
    target_release(status->target);
}

GArray *collections_list(Collections *collections)
{
    LOCK_SCOPE(&collections->mutex);
    GArray *list = g_array_new(FALSE, FALSE, sizeof(CollectionStatus));
    g_array_set_clear_func(list, clear_status);
    for (guint i = 0; i < collections->all->len; i++) {
        Collection *collection = collections->all->pdata[i];
        CollectionStatus status = { g_strdup(collection->name),    g_strdup(collection->events),
                                    g_strdup(collection->request), target_hold(collection->target),
                                    is_running(collection),        collection->keeping == UNTIMED_KEEPING,
                                    collection->awaits_stop,       .requested = collection->requested };
        status.duration = collection->duration;
        status.duration += status.running ? recording_reader_window_length(collection->recording, collection->open) : 0;
        g_array_append_val(list, status);
    }
    return list;
}

Target *collections_read(Collections *collections, const char *name, GPtrArray *windows, GError **error)
{
    LOCK_SCOPE(&collections->mutex);
    Collection *collection = find(collections, name, error);
    if (!collection)
        return NULL;
    if (windows)
        add_windows(collection, windows);
    return target_hold(collection->target);
}
