#include "store/history.h"

#include "base/clock.h"
#include "base/lock.h"
#include "store/merging.h"
#include "store/thinning.h"

#define OLD_HEAP_KEEPING (7 * 24 * HOUR)

enum {
    WINDOW_BYTES = sizeof(Window) + 128 + 4 * sizeof(MemoryAccount),
    /* When memory is short, timed samples are dropped first, until they take only this fraction of it. */
    TIMED_FRACTION = 8,
    /* Slow requests go last, but only within this fraction, or they would crowd out all else. */
    SLOW_FRACTION = 4,
    FEWEST_ROWS = 160,
    RECENT_PRIVILEGE = 4,
    OLD_HEAP_ROWS = 128,
    OLD_HEAP_BYTES = 16 << 10, /* with its stacks, roughly */
    OLD_HEAPS_FRACTION = 4,
};

typedef struct {
    int64_t age, span;
} Tier;

static const Tier tiers[] = { { 10 * MINUTE, MINUTE }, { HOUR, 10 * MINUTE } };
static const Tier tiers_of_need[] = { { HOUR, HOUR }, { 10 * MINUTE, 10 * MINUTE }, { MINUTE, MINUTE } };

struct History {
    /* Held, before the mutex, by whoever replaces or removes windows. Others only append, so its holder may let go of
     * the mutex for slow work, and still finds each window at its position. */
    GMutex editing;
    GMutex mutex;
    GPtrArray *windows; /* in the order in which they ended */
    GPtrArray *old_heaps;
    _Atomic size_t window_count;
    int64_t duration;
    size_t memory;
};

static _Atomic size_t kept_jvm_events;

static Window *keep(Window *window)
{
    kept_jvm_events += jvm_events_count(window->jvm_events);
    sample_set_keep(window->samples);
    timed_samples_keep(window->timed);
    slow_requests_keep(&window->slow);
    for (Event kind = 0; kind < EVENT_LIMIT; kind++)
        sample_set_keep(window->snapshots[kind]);
    return window;
}

static void let_go(void *kept)
{
    Window *window = kept;
    kept_jvm_events -= jvm_events_count(window->jvm_events);
    sample_set_unkeep(window->samples);
    timed_samples_unkeep(window->timed);
    slow_requests_unkeep(&window->slow);
    for (Event kind = 0; kind < EVENT_LIMIT; kind++)
        sample_set_unkeep(window->snapshots[kind]);
    window_release(window);
}

History *history_create(int64_t duration, size_t memory)
{
    History *history = g_new0(History, 1);
    g_mutex_init(&history->editing);
    g_mutex_init(&history->mutex);
    history->windows = g_ptr_array_new_with_free_func(let_go);
    history->old_heaps = g_ptr_array_new_with_free_func(let_go);
    history->duration = duration;
    history->memory = memory;
    return history;
}

void history_destroy(History *history)
{
    g_ptr_array_unref(history->windows);
    g_ptr_array_unref(history->old_heaps);
    g_mutex_clear(&history->mutex);
    g_mutex_clear(&history->editing);
    g_free(history);
}

void history_add(History *history, Window *window)
{
    LOCK_SCOPE(&history->mutex);
    g_ptr_array_add(history->windows, keep(window_hold(window)));
    history->window_count = history->windows->len;
}

/* Merges the window at first with the later ones of its JVM that start in the same span. */
static bool merge_span(History *history, guint first, int64_t span)
{
    GPtrArray *windows = history->windows;
    const Window *leader = windows->pdata[first];
    int64_t span_end = (leader->start / span + 1) * span;
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    guint last = first;
    for (guint i = first; i < windows->len; i++) {
        const Window *window = windows->pdata[i];
        if (!resources_are_same(window->resource, leader->resource))
            continue;
        if (window->start >= span_end)
            break;
        g_ptr_array_add(members, windows->pdata[last = i]);
    }
    if (members->len < 2)
        return false;
    g_mutex_unlock(&history->mutex);
    Window *merged = window_merge((Window *const *)members->pdata, members->len);
    g_mutex_lock(&history->mutex);
    g_ptr_array_insert(windows, (gint)last + 1, keep(merged));
    for (guint i = 0; i < members->len; i++)
        g_ptr_array_remove(windows, members->pdata[i]);
    history->window_count = windows->len;
    return true;
}

/* Returns whether it has merged any. */
static bool merge_tier(History *history, const Tier *tier, int64_t now)
{
    bool any = false;
    for (guint i = 0; i < history->windows->len;) {
        const Window *window = history->windows->pdata[i];
        bool due = (window->start / tier->span + 1) * tier->span <= now - tier->age;
        if (due && merge_span(history, i, tier->span))
            any = true;
        else
            i++;
    }
    return any;
}

static size_t memory_used(const History *history)
{
    return samples_kept_memory() + slow_requests_kept_overhead() + history->window_count * WINDOW_BYTES +
           kept_jvm_events * sizeof(JvmEvent);
}

static Window *window_at(const GPtrArray *windows, guint index)
{
    return windows->pdata[index];
}

static void replace_window(GPtrArray *windows, guint index, Window *window)
{
    keep(window);
    let_go(windows->pdata[index]);
    windows->pdata[index] = window;
}

void history_add_jvm_event(History *history, const Resource *resource, const JvmEvent *event)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) editing = g_mutex_locker_new(&history->editing);
    LOCK_SCOPE(&history->mutex);
    for (guint i = history->windows->len; i-- > 0;) {
        if (resources_are_same(window_at(history->windows, i)->resource, resource)) {
            replace_window(history->windows, i, window_with_jvm_event(window_at(history->windows, i), event));
            return;
        }
    }
}

static void keep_heap(History *history, const Window *leaving)
{
    GPtrArray *heaps = history->old_heaps;
    if (!leaving->snapshots[EVENT_LIVE] || history->duration < HOUR)
        return;
    for (guint i = heaps->len; i-- > 0 && window_at(heaps, i)->end / HOUR >= leaving->end / HOUR;)
        if (resources_are_same(window_at(heaps, i)->resource, leaving->resource))
            return;
    Window *heap = window_create(leaving->resource, leaving->end - MILLISECOND);
    g_autoptr(SampleSet) folded = sample_set_fold_labels(leaving->snapshots[EVENT_LIVE]);
    heap->end = leaving->end;
    heap->sampled[EVENT_LIVE] = MILLISECOND;
    heap->intervals[EVENT_ALLOC] = heap->intervals[EVENT_LIVE] = leaving->intervals[EVENT_LIVE];
    heap->detail = folded->length > OLD_HEAP_ROWS ? DETAIL_THINNED : MAX(leaving->detail, DETAIL_FOLDED);
    heap->snapshots[EVENT_LIVE] = sample_set_thin(folded, OLD_HEAP_ROWS);
    g_ptr_array_add(heaps, keep(heap));
}

static void drop_oldest(History *history)
{
    keep_heap(history, window_at(history->windows, 0));
    g_ptr_array_remove_index(history->windows, 0);
    history->window_count = history->windows->len;
}

static bool drop_oldest_timed_samples(GPtrArray *windows)
{
    for (guint i = 0; i < windows->len; i++) {
        if (window_at(windows, i)->timed) {
            replace_window(windows, i, window_without_timed_samples(window_at(windows, i)));
            return true;
        }
    }
    return false;
}

/* Windows that still have their timed samples are left whole. */
static bool coarsen_largest(History *history, int64_t now)
{
    GPtrArray *windows = history->windows;
    guint largest = 0;
    size_t highest = 0;
    for (guint i = 0; i + 1 < windows->len; i++) {
        const Window *window = window_at(windows, i);
        size_t rows = window_rows(window), score = rows * (now - window->end > tiers[0].age ? RECENT_PRIVILEGE : 1);
        if (!window->timed && rows > FEWEST_ROWS && score > highest) {
            largest = i;
            highest = score;
        }
    }
    if (highest == 0)
        return false;
    const Window *window = window_at(windows, largest);
    g_mutex_unlock(&history->mutex);
    Window *coarse = window_coarsen(window);
    g_mutex_lock(&history->mutex);
    bool gained = coarse->detail != window->detail || window_rows(coarse) < window_rows(window);
    replace_window(windows, largest, coarse);
    return gained;
}

static bool drop_faster_requests(GPtrArray *windows, int64_t now)
{
    guint largest = 0;
    size_t highest = 0;
    for (guint i = 0; i < windows->len; i++) {
        const Window *window = window_at(windows, i);
        size_t score = window->slow.bytes * (now - window->end > tiers[0].age ? RECENT_PRIVILEGE : 1);
        largest = score > highest ? i : largest;
        highest = MAX(score, highest);
    }
    if (highest > 0)
        replace_window(windows, largest, window_without_faster_requests(window_at(windows, largest)));
    return highest > 0;
}

static bool merge_early(History *history, int64_t now)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tiers_of_need); i++)
        if (merge_tier(history, &tiers_of_need[i], now))
            return true;
    return false;
}

static bool make_room(History *history, int64_t now)
{
    GPtrArray *windows = history->windows;
    if ((timed_samples_kept_memory() > history->memory / TIMED_FRACTION && drop_oldest_timed_samples(windows)) ||
        (slow_requests_kept_memory() > history->memory / SLOW_FRACTION && drop_faster_requests(windows, now)) ||
        coarsen_largest(history, now) || drop_oldest_timed_samples(windows) || merge_early(history, now) ||
        drop_faster_requests(windows, now))
        return true;
    if (windows->len > 1)
        drop_oldest(history);
    else if (history->old_heaps->len > 0)
        g_ptr_array_remove_index(history->old_heaps, 0);
    else
        return false;
    return true;
}

void history_trim(History *history, int64_t now)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) editing = g_mutex_locker_new(&history->editing);
    LOCK_SCOPE(&history->mutex);
    GPtrArray *windows = history->windows, *heaps = history->old_heaps;
    for (size_t i = 0; i < G_N_ELEMENTS(tiers); i++)
        merge_tier(history, &tiers[i], now);
    while (windows->len > 0 && window_at(windows, 0)->end < now - history->duration)
        drop_oldest(history);
    while (memory_used(history) > history->memory && make_room(history, now))
        continue;
    while (heaps->len > 0 && (window_at(heaps, 0)->end < now - OLD_HEAP_KEEPING ||
                              heaps->len > history->memory / OLD_HEAPS_FRACTION / OLD_HEAP_BYTES))
        g_ptr_array_remove_index(heaps, 0);
}

static GPtrArray *select_from(const GPtrArray *windows, int64_t from, int64_t to)
{
    GPtrArray *selected = window_list_create();
    for (guint i = 0; i < windows->len; i++)
        if (window_at(windows, i)->end > from && window_at(windows, i)->start < to)
            g_ptr_array_add(selected, window_hold(window_at(windows, i)));
    return selected;
}

GPtrArray *history_select(History *history, int64_t from, int64_t to)
{
    LOCK_SCOPE(&history->mutex);
    return select_from(history->windows, from, to);
}

GPtrArray *history_select_old_heaps(History *history, int64_t from, int64_t to)
{
    LOCK_SCOPE(&history->mutex);
    return select_from(history->old_heaps, from, to);
}

bool history_holds(History *history, const Resource *resource)
{
    LOCK_SCOPE(&history->mutex);
    for (guint i = 0; i < history->windows->len; i++)
        if (resources_are_same(window_at(history->windows, i)->resource, resource))
            return true;
    return false;
}

double history_usage(const History *history)
{
    return (double)memory_used(history) / (double)history->memory;
}
