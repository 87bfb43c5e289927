#include "profile/history.h"

#include "base/clock.h"
#include "base/lock.h"

enum { WINDOW_BYTES = sizeof(Window) + 128 };

typedef struct {
    int64_t age, span;
} Tier;

static const Tier tiers[] = { { 10 * MINUTE, MINUTE }, { HOUR, 10 * MINUTE } };

struct History {
    GMutex mutex;
    GPtrArray *windows; /* in the order in which they ended */
    _Atomic size_t window_count;
    int64_t duration;
    size_t memory;
};

History *history_create(int64_t duration, size_t memory)
{
    History *history = g_new0(History, 1);
    g_mutex_init(&history->mutex);
    history->windows = window_list_create();
    history->duration = duration;
    history->memory = memory;
    return history;
}

void history_destroy(History *history)
{
    g_ptr_array_unref(history->windows);
    g_mutex_clear(&history->mutex);
    g_free(history);
}

void history_add(History *history, Window *window)
{
    LOCK_SCOPE(&history->mutex);
    g_ptr_array_add(history->windows, window_hold(window));
    history->window_count = history->windows->len;
}

/* Merges the window at first with the later ones of its JVM that start in the same span. */
static bool merge_span(GPtrArray *windows, guint first, int64_t span)
{
    const Window *leader = windows->pdata[first];
    int64_t span_end = (leader->start / span + 1) * span;
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    guint last = first;
    for (guint i = first; i < windows->len; i++) {
        const Window *window = windows->pdata[i];
        if (window->subject != leader->subject)
            continue;
        if (window->start >= span_end)
            break;
        g_ptr_array_add(members, windows->pdata[last = i]);
    }
    if (members->len < 2)
        return false;
    g_ptr_array_insert(windows, (gint)last + 1, window_merge((Window *const *)members->pdata, members->len));
    for (guint i = 0; i < members->len; i++)
        g_ptr_array_remove(windows, members->pdata[i]);
    return true;
}

static void merge_tier(GPtrArray *windows, const Tier *tier, int64_t now)
{
    for (guint i = 0; i < windows->len;) {
        const Window *window = windows->pdata[i];
        bool due = (window->start / tier->span + 1) * tier->span <= now - tier->age;
        if (!due || !merge_span(windows, i, tier->span))
            i++;
    }
}

static size_t memory_used(const History *history)
{
    return samples_memory() + history->window_count * WINDOW_BYTES;
}

void history_trim(History *history, int64_t now)
{
    LOCK_SCOPE(&history->mutex);
    GPtrArray *windows = history->windows;
    for (size_t i = 0; i < G_N_ELEMENTS(tiers); i++)
        merge_tier(windows, &tiers[i], now);
    while (windows->len > 0) {
        history->window_count = windows->len;
        bool expired = ((const Window *)windows->pdata[0])->end < now - history->duration;
        if (!expired && (windows->len == 1 || memory_used(history) <= history->memory))
            break;
        g_ptr_array_remove_index(windows, 0);
    }
    history->window_count = windows->len;
}

GPtrArray *history_select(History *history, int64_t from, int64_t to)
{
    LOCK_SCOPE(&history->mutex);
    GPtrArray *selected = window_list_create();
    for (guint i = 0; i < history->windows->len; i++) {
        Window *window = history->windows->pdata[i];
        if (window->end > from && window->start < to)
            g_ptr_array_add(selected, window_hold(window));
    }
    return selected;
}

bool history_holds(History *history, const Subject *subject)
{
    LOCK_SCOPE(&history->mutex);
    for (guint i = 0; i < history->windows->len; i++)
        if (((const Window *)history->windows->pdata[i])->subject == subject)
            return true;
    return false;
}

double history_usage(const History *history)
{
    return (double)memory_used(history) / (double)history->memory;
}
