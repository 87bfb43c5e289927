#include "profile/tap.h"

#include "base/clock.h"
#include "profile/shaping.h"
#include "profile/thinning.h"

enum { MOMENTS_FRACTION = 8, BYTES_FOR_A_ROW = 384, LEAST_ROW_LIMIT = 1 << 15, FEWEST_ROWS = 1 << 10 };

static _Atomic size_t readers_taps;

Tap *tap_create(Subject *subject, const Demand *demand, int64_t start, int64_t end, size_t history_memory, bool kept)
{
    Tap tap = { window_create(subject, start), .tally.kept = kept, .moments.kept = kept,
                .stays = g_hash_table_new(NULL, NULL), .demand = *demand, .end = end, .memory = history_memory };
    readers_taps += !kept;
    return g_memdup2(&tap, sizeof tap);
}

Window *tap_copy(const Tap *tap)
{
    Window *copy = window_without_moments(tap->window);
    copy->samples = tally_copy(&tap->tally);
    copy->moments = moment_log_copy(&tap->moments);
    return copy;
}

Window *tap_finish(Tap *tap)
{
    Window *window = tap->window;
    readers_taps -= !tap->tally.kept;
    window->samples = tally_take(&tap->tally);
    window->moments = moment_log_copy(&tap->moments);
    moment_log_give_up(&tap->moments);
    g_hash_table_unref(tap->stays);
    g_free(tap);
    return window;
}

bool tap_covers(const Tap *tap, int64_t time)
{
    return !tap->done && time >= tap->window->start && time < tap->end;
}

/* For its moments, and as much for its rows. */
static size_t share_of_memory(const Tap *tap)
{
    return tap->memory / (tap->tally.kept ? MOMENTS_FRACTION : MAX(MOMENTS_FRACTION, 2 * readers_taps));
}

static int64_t milliseconds_into(const Tap *tap, int64_t time)
{
    return MAX(time - tap->window->start, 0) / MILLISECOND;
}

static void log_moment(Tap *tap, Moment moment, int64_t time)
{
    if (milliseconds_into(tap, time) + moment.span >= UINT32_MAX)
        moment_log_give_up(&tap->moments);
    moment.after_start = (uint32_t)milliseconds_into(tap, time);
    moment_log_add(&tap->moments, moment, share_of_memory(tap));
}

static bool is_too_large(const Tap *tap)
{
    if (tap->tally.kept)
        return tap->tally.length >= MAX(tap->memory / BYTES_FOR_A_ROW, LEAST_ROW_LIMIT);
    /* Stacks cost nothing while history has them too. */
    int64_t own_stacks = (int64_t)stacks_memory() - (int64_t)stacks_kept_memory() - (int64_t)shapers_memory();
    return tap->tally.length >= FEWEST_ROWS &&
           (tap->tally.length * sizeof(Sample) > share_of_memory(tap) || own_stacks > (int64_t)(tap->memory / 2));
}

static void thin(Tap *tap)
{
    g_autoptr(SampleSet) whole = tally_take(&tap->tally);
    g_autoptr(SampleSet) thinned = sample_set_thin(whole, whole->length / 2);
    tally_add_set(&tap->tally, thinned);
    moment_log_give_up(&tap->moments);
    tap->window->detail = DETAIL_THINNED;
}

/* Each reader has the threads' stays handed over so far. Joining the pieces again leaves no trace of that. */
static bool extend_stay(Tap *tap, int64_t since, uint32_t length, const Sample *sample)
{
    Sample *row = sample->variance == 0 && !tap->moments.given_up ? tally_find(&tap->tally, sample) : NULL;
    void *position;
    if (!row || !g_hash_table_lookup_extended(tap->stays, GSIZE_TO_POINTER(row - tap->tally.samples), NULL, &position))
        return false;
    Moment *stay = &tap->moments.list[GPOINTER_TO_SIZE(position)];
    int64_t end = (int64_t)stay->after_start + stay->span + 1;
    if (end != milliseconds_into(tap, since) || end + length >= UINT32_MAX)
        return false;
    stay->span += length;
    stay->count += (uint32_t)sample->count;
    stay->weight += sample->weight;
    tally_add(&tap->tally, sample);
    return true;
}

void tap_add(Tap *tap, int64_t since, int64_t time, const Sample *sample)
{
    if (!events_hold(tap->demand.events, sample->event))
        return;
    int64_t span = (time - MIN(MAX(since, tap->window->start), time)) / MILLISECOND;
    Sample part = *sample;
    if (since < tap->window->start)
        part.weight = share_of(sample->weight, span + 1, (time - since) / MILLISECOND + 1);
    if (span >= UINT32_MAX || sample->count > UINT32_MAX)
        moment_log_give_up(&tap->moments);
    bool is_stay = sample->event == EVENT_WALL;
    if (is_stay && extend_stay(tap, since, (uint32_t)span + 1, &part))
        return;
    uint32_t row = tally_add(&tap->tally, &part);
    if (is_stay && !tap->moments.given_up)
        g_hash_table_insert(tap->stays, GUINT_TO_POINTER(row), GSIZE_TO_POINTER(tap->moments.length));
    log_moment(tap,
               (Moment){ row & MOMENT_ROW_MASK, MOMENT_SAMPLE, .span = (uint32_t)span, .count = (uint32_t)part.count,
                         .weight = part.weight },
               since);
    if (is_too_large(tap))
        thin(tap);
}

void tap_add_tick(Tap *tap, int64_t time)
{
    if (events_hold(tap->demand.events, EVENT_WALL))
        log_moment(tap, (Moment){ .kind = MOMENT_TICK }, time);
}

void tap_advance(Tap *tap, int64_t now, Regime regime)
{
    Window *window = tap->window;
    int64_t passed = MIN(now, tap->end) - window->end;
    if (tap->done || passed <= 0)
        return;
    window->buffer_usage = MAX(window->buffer_usage, regime.buffer_usage);
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        int64_t interval = events_hold(regime.on & tap->demand.events, event) ? MAX(regime.periods[event], 1) : 0;
        if (interval != tap->intervals[event])
            log_moment(tap, (Moment){ event & MOMENT_ROW_MASK, MOMENT_INTERVAL, .weight = interval }, window->end);
        tap->intervals[event] = interval;
        window->sampled[event] += interval ? passed : 0;
        window->intervals[event] = intervals_join(window->intervals[event], (Intervals){ interval, interval });
    }
    window->end += passed;
}
