#include "store/open_window.h"

#include "base/clock.h"
#include "model/shaping.h"
#include "store/thinning.h"

enum { TIMED_FRACTION = 8, BYTES_FOR_A_ROW = 384, LEAST_ROW_LIMIT = 1 << 15, FEWEST_ROWS = 1 << 10 };

static _Atomic size_t reader_windows;

OpenWindow *open_window_create(Resource *resource, const RequestedRates *requested, int64_t start, int64_t end,
                               size_t history_memory, bool kept)
{
    OpenWindow open = { window_create(resource, start),
                        .tally.kept = kept,
                        .timed.kept = kept,
                        .stays = g_hash_table_new(NULL, NULL),
                        .requested = *requested,
                        .end = end,
                        .memory = history_memory };
    reader_windows += !kept;
    return g_memdup2(&open, sizeof open);
}

Window *open_window_copy(const OpenWindow *open)
{
    Window *copy = window_without_timed_samples(open->window);
    g_autoptr(GArray) growing = g_steal_pointer(&copy->jvm_events);
    jvm_events_add_all(&copy->jvm_events, growing);
    copy->samples = tally_copy(&open->tally);
    copy->timed = timed_log_copy(&open->timed);
    return copy;
}

Window *open_window_finish(OpenWindow *open)
{
    Window *window = open->window;
    reader_windows -= !open->tally.kept;
    window->samples = tally_take(&open->tally);
    window->timed = timed_log_copy(&open->timed);
    timed_log_give_up(&open->timed);
    g_hash_table_unref(open->stays);
    g_free(open);
    return window;
}

bool open_window_covers(const OpenWindow *open, int64_t time)
{
    return !open->done && time >= open->window->start && time < open->end;
}

/* For its timed samples, and as much for its rows. */
static size_t share_of_memory(const OpenWindow *open)
{
    return open->memory / (open->tally.kept ? TIMED_FRACTION : MAX(TIMED_FRACTION, 2 * reader_windows));
}

static int64_t milliseconds_into(const OpenWindow *open, int64_t time)
{
    return MAX(time - open->window->start, 0) / MILLISECOND;
}

static void log_timed_sample(OpenWindow *open, TimedSample entry, int64_t time, const SampleIds *ids)
{
    if (milliseconds_into(open, time) >= UINT32_MAX)
        timed_log_give_up(&open->timed);
    entry.after_start = (uint32_t)milliseconds_into(open, time);
    timed_log_add(&open->timed, entry, ids, share_of_memory(open));
}

static bool is_too_large(const OpenWindow *open)
{
    size_t rows = open->tally.length - open->tally.exact_rows;
    if (open->tally.kept)
        return rows >= MAX(open->memory / BYTES_FOR_A_ROW, LEAST_ROW_LIMIT);
    return rows >= FEWEST_ROWS &&
           (rows * sizeof(Sample) > share_of_memory(open) || stacks_unkept_memory() > open->memory / 2);
}

static void thin(OpenWindow *open)
{
    g_autoptr(SampleSet) whole = tally_take(&open->tally);
    g_autoptr(SampleSet) thinned = sample_set_thin(whole, whole->length / 2);
    tally_add_set(&open->tally, thinned);
    timed_log_give_up(&open->timed);
    open->window->detail = DETAIL_THINNED;
}

static void *stay_key(uint32_t row, const SampleIds *ids)
{
    return GSIZE_TO_POINTER(hash_mix(row, sample_ids_hash(ids)));
}

/* Each read cuts the threads' stays in progress. The pieces are joined again, so that reading changes no window. */
static bool extend_stay(OpenWindow *open, void *key, int64_t since, uint32_t length, int64_t weight)
{
    void *position;
    if (open->timed.given_up || !g_hash_table_lookup_extended(open->stays, key, NULL, &position))
        return false;
    TimedSample *stay = &open->timed.list[GPOINTER_TO_SIZE(position)];
    if ((int64_t)stay->after_start + stay->span + 1 != milliseconds_into(open, since))
        return false;
    stay->span += length;
    stay->weight += weight;
    return true;
}

void open_window_add(OpenWindow *open, int64_t since, int64_t time, const Sample *sample, const SampleIds *ids)
{
    if (!events_hold(open->requested.events, sample->event))
        return;
    int64_t span = (time - MIN(MAX(since, open->window->start), time)) / MILLISECOND;
    Sample part = *sample;
    if (since < open->window->start)
        part.weight = share_of(sample->weight, span + 1, (time - since) / MILLISECOND + 1);
    if (milliseconds_into(open, time) >= UINT32_MAX || sample->count > UINT32_MAX)
        timed_log_give_up(&open->timed);
    uint32_t row = tally_add(&open->tally, &part);
    TimedSample entry = { row & TIMED_ROW_MASK, TIMED_SAMPLE, .count = (uint32_t)part.count, .weight = part.weight };
    if (sample->event == EVENT_WALL && !open->timed.given_up) {
        /* The rest of a stay that a flush has cut adds no variance. */
        if (sample->variance == 0 && extend_stay(open, stay_key(row, ids), since, (uint32_t)span + 1, part.weight))
            return;
        entry.span = (uint32_t)span;
        g_hash_table_insert(open->stays, stay_key(row, ids), GSIZE_TO_POINTER(open->timed.length));
    }
    log_timed_sample(open, entry, since, ids);
    if (is_too_large(open))
        thin(open);
}

void open_window_add_slow_request(OpenWindow *open, SlowRequest *request)
{
    SlowRequests *slow = &open->window->slow;
    if (request->duration >= open->slow_from)
        slow_requests_add(slow, request);
    while (slow->bytes > share_of_memory(open) / 2) {
        slow_requests_drop_faster_half(slow);
        open->slow_from = slow->complete_from;
    }
}

void open_window_add_tick(OpenWindow *open, int64_t time)
{
    if (events_hold(open->requested.events, EVENT_WALL))
        log_timed_sample(open, (TimedSample){ .kind = TIMED_TICK }, time, NULL);
}

void open_window_advance(OpenWindow *open, int64_t now, ActiveRates active)
{
    Window *window = open->window;
    int64_t passed = MIN(now, open->end) - window->end;
    if (open->done || passed <= 0)
        return;
    window->buffer_usage = MAX(window->buffer_usage, active.buffer_usage);
    window->slow.complete_from = MAX(window->slow.complete_from, active.slow_from);
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        int64_t interval = events_hold(active.on & open->requested.events, event) ? MAX(active.periods[event], 1) : 0;
        if (interval != open->intervals[event])
            log_timed_sample(open, (TimedSample){ event & TIMED_ROW_MASK, TIMED_INTERVAL, .weight = interval },
                             window->end, NULL);
        open->intervals[event] = interval;
        window->sampled[event] += interval ? passed : 0;
        window->intervals[event] = intervals_join(window->intervals[event], (Intervals){ interval, interval });
    }
    window->end += passed;
}
