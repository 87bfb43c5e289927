#include "profile/recording.h"

#include "base/clock.h"
#include "base/lock.h"
#include "profile/thinning.h"

enum { TOTALS_ROW_BYTES = 128, TOTALS_FRACTION = 3, MOMENTS_FRACTION = 8, LEAST_ROW_LIMIT = 1 << 15 };

/* A window that is still being written. The open window is one of these too. */
struct Tap {
    Window *window;
    Tally tally;
    MomentLog moments;
    Demand demand;
    int64_t end;
    bool done;
};

struct Recording {
    GMutex mutex;
    Subject *subject;
    Tap *open, *totals;
    GPtrArray *taps;
    SampleSet *snapshots[SNAPSHOT_LIMIT];
    size_t memory;
    StackId last_thread, last_folded_thread;
    bool running, pinned;
};

static Tap *tap_create(Subject *subject, const Demand *demand, int64_t start, int64_t end)
{
    Tap *tap = g_new0(Tap, 1);
    *tap = (Tap){ .window = window_create(subject, start), .demand = *demand, .end = end };
    return tap;
}

static void take_snapshots(Window *window, const Recording *recording)
{
    for (Snapshot kind = 0; kind < SNAPSHOT_LIMIT; kind++)
        if (recording->snapshots[kind])
            sample_set_replace(&window->snapshots[kind], recording->snapshots[kind]);
}

static Window *tap_copy(const Tap *tap, const Recording *recording)
{
    Window *copy = window_without_moments(tap->window);
    copy->samples = tally_copy(&tap->tally);
    copy->moments = moment_log_copy(&tap->moments);
    take_snapshots(copy, recording);
    return copy;
}

static Window *tap_finish(Tap *tap, const Recording *recording)
{
    Window *window = tap->window;
    window->samples = tally_take(&tap->tally);
    window->moments = moment_log_copy(&tap->moments);
    moment_log_give_up(&tap->moments);
    take_snapshots(window, recording);
    g_free(tap);
    return window;
}

static bool tap_covers(const Tap *tap, int64_t time)
{
    return time >= tap->window->start && time < tap->end;
}

static void tap_thin(Tap *tap)
{
    g_autoptr(SampleSet) whole = tally_take(&tap->tally);
    g_autoptr(SampleSet) thin = sample_set_thin(whole, whole->length / 2);
    tally_add_set(&tap->tally, thin);
    moment_log_give_up(&tap->moments);
    tap->window->detail = DETAIL_THINNED;
}

static void tap_add(Tap *tap, const Recording *recording, int64_t since, int64_t time, const Sample *sample)
{
    if (!events_hold(tap->demand.events, sample->event))
        return;
    Window *window = tap->window;
    window->taken[sample->event] = add_saturating(window->taken[sample->event], samples_taken(sample));
    int64_t first = MAX(since - window->start, 0) / MILLISECOND, last = MAX(time - window->start, 0) / MILLISECOND;
    if (last > UINT32_MAX || first > last || sample->count > UINT32_MAX)
        moment_log_give_up(&tap->moments);
    Moment moment = { tally_add(&tap->tally, sample), (uint32_t)first, (uint32_t)(last - first),
                      (uint32_t)sample->count, sample->weight };
    moment_log_add(&tap->moments, moment, recording->memory / MOMENTS_FRACTION);
    if (tap->tally.length >= MAX(recording->memory / TOTALS_FRACTION / TOTALS_ROW_BYTES, LEAST_ROW_LIMIT))
        tap_thin(tap);
}

/* The live heap may be forgotten before the tap is read. */
static void tap_end(Tap *tap, const Recording *recording)
{
    if (!tap->done)
        take_snapshots(tap->window, recording);
    tap->done = true;
}

static void tap_advance(Tap *tap, const Recording *recording, int64_t now, Regime regime)
{
    Window *window = tap->window;
    int64_t passed = MIN(now, tap->end) - window->end;
    if (!tap->done && passed > 0) {
        window->end += passed;
        window->buffer_usage = MAX(window->buffer_usage, regime.buffer_usage);
        for (Event event = 0; event < EVENT_LIMIT; event++) {
            if (events_hold(regime.on & tap->demand.events, event)) {
                window->sampled[event] += passed;
                window->periods[event] = finer_period(window->periods[event], regime.periods[event]);
            }
        }
    }
    if (now >= tap->end)
        tap_end(tap, recording);
}

Recording *recording_create(Subject *subject, EventSet totalled, size_t memory)
{
    Recording *recording = g_new0(Recording, 1);
    g_mutex_init(&recording->mutex);
    recording->subject = subject_hold(subject);
    recording->totals = tap_create(subject, &(Demand){ .events = totalled }, 0, INT64_MAX);
    moment_log_give_up(&recording->totals->moments);
    recording->taps = g_ptr_array_new();
    recording->memory = memory;
    recording->pinned = true;
    return recording;
}

void recording_destroy(Recording *recording)
{
    if (!recording)
        return;
    recording_finish(recording);
    if (recording->open)
        window_release(tap_finish(recording->open, recording));
    window_release(tap_finish(recording->totals, recording));
    g_ptr_array_unref(recording->taps);
    for (Snapshot kind = 0; kind < SNAPSHOT_LIMIT; kind++)
        sample_set_release(recording->snapshots[kind]);
    stack_release(recording->last_thread);
    stack_release(recording->last_folded_thread);
    subject_release(recording->subject);
    g_mutex_clear(&recording->mutex);
    g_free(recording);
}

void recording_open_window(Recording *recording, int64_t start, EventSet events)
{
    LOCK_SCOPE(&recording->mutex);
    recording->open = tap_create(recording->subject, &(Demand){ .events = events }, start, INT64_MAX);
    Window *totals = recording->totals->window;
    if (totals->start == 0)
        totals->start = start;
    if (!recording->running)
        totals->end = start;
    recording->running = true;
}

Window *recording_close_window(Recording *recording)
{
    LOCK_SCOPE(&recording->mutex);
    return recording->open ? tap_finish(g_steal_pointer(&recording->open), recording) : NULL;
}

/* A row that has been served must only grow, so rows are never evicted: new ones are turned away. */
static void add_to_totals(Recording *recording, Sample sample)
{
    Tally *totals = &recording->totals->tally;
    size_t limit = recording->memory / TOTALS_FRACTION;
    if (sample.thread != recording->last_thread) {
        stack_replace(&recording->last_thread, sample.thread);
        stack_release(recording->last_folded_thread);
        recording->last_folded_thread = stack_of_folded_label(sample.thread);
    }
    sample.thread = recording->last_folded_thread;
    recording->totals->window->taken[sample.event]++;
    StackId overflow = NO_STACK;
    if (!tally_find(totals, &sample)) {
        bool room = (size_t)totals->length * TOTALS_ROW_BYTES < limit;
        if (!room || !stack_pin(sample.stack, limit)) {
            sample.stack = overflow = stack_of_mark(MARK_OTHER);
            sample.thread = NO_STACK;
            if (!tally_find(totals, &sample))
                stack_pin(overflow, SIZE_MAX);
        }
    }
    tally_add(totals, &sample);
    stack_release(overflow);
}

void recording_add(Recording *recording, int64_t since, int64_t time, const Sample *sample)
{
    LOCK_SCOPE(&recording->mutex);
    if (recording->open)
        tap_add(recording->open, recording, since, time, sample);
    if (events_hold(EVENTS_CUMULATIVE & recording->totals->demand.events, sample->event) && recording->pinned)
        add_to_totals(recording, *sample);
    for (guint i = 0; i < recording->taps->len; i++)
        if (tap_covers(recording->taps->pdata[i], time) && !((Tap *)recording->taps->pdata[i])->done)
            tap_add(recording->taps->pdata[i], recording, since, time, sample);
}

static void add_precision(Tap *tap, Precision precision)
{
    tap->window->precision.in_compiled_code += precision.in_compiled_code;
    tap->window->precision.in_older_code += precision.in_older_code;
}

void recording_add_precision(Recording *recording, int64_t time, Precision precision)
{
    LOCK_SCOPE(&recording->mutex);
    add_precision(recording->totals, precision);
    if (recording->open)
        add_precision(recording->open, precision);
    for (guint i = 0; i < recording->taps->len; i++)
        if (tap_covers(recording->taps->pdata[i], time))
            add_precision(recording->taps->pdata[i], precision);
}

void recording_set_snapshot(Recording *recording, Snapshot kind, SampleSet *set)
{
    LOCK_SCOPE(&recording->mutex);
    sample_set_replace(&recording->snapshots[kind], set);
}

void recording_advance(Recording *recording, int64_t now, Regime regime)
{
    LOCK_SCOPE(&recording->mutex);
    if (recording->open)
        tap_advance(recording->open, recording, now, regime);
    tap_advance(recording->totals, recording, now, regime);
    for (guint i = 0; i < recording->taps->len; i++)
        tap_advance(recording->taps->pdata[i], recording, now, regime);
}

void recording_stop(Recording *recording)
{
    LOCK_SCOPE(&recording->mutex);
    recording->running = false;
    for (guint i = 0; i < recording->taps->len; i++)
        tap_end(recording->taps->pdata[i], recording);
}

void recording_finish(Recording *recording)
{
    recording_stop(recording);
    LOCK_SCOPE(&recording->mutex);
    const Tally *totals = &recording->totals->tally;
    for (uint32_t i = 0; recording->pinned && i < totals->length; i++)
        stack_unpin(totals->samples[i].stack);
    recording->pinned = false;
}

Demand recording_demand(Recording *recording, EventSet allowed)
{
    LOCK_SCOPE(&recording->mutex);
    Demand all = { 0 };
    for (guint i = 0; i < recording->taps->len; i++) {
        const Tap *tap = recording->taps->pdata[i];
        if (tap->done)
            continue;
        all.events |= tap->demand.insists ? tap->demand.events : tap->demand.events & allowed;
        for (Event event = 0; event < EVENT_LIMIT; event++)
            all.periods[event] = finer_period(all.periods[event], tap->demand.periods[event]);
    }
    return all;
}

int64_t recording_next_tap_edge(Recording *recording, int64_t after)
{
    LOCK_SCOPE(&recording->mutex);
    int64_t edge = INT64_MAX;
    for (guint i = 0; i < recording->taps->len; i++) {
        const Tap *tap = recording->taps->pdata[i];
        if (!tap->done)
            edge = MIN(edge, tap->window->start > after ? tap->window->start : tap->end);
    }
    return edge;
}

Window *recording_copy_open_window(Recording *recording)
{
    LOCK_SCOPE(&recording->mutex);
    return recording->open ? tap_copy(recording->open, recording) : NULL;
}

Window *recording_copy_totals(Recording *recording)
{
    LOCK_SCOPE(&recording->mutex);
    return tap_copy(recording->totals, recording);
}

Window *recording_copy_times(Recording *recording)
{
    LOCK_SCOPE(&recording->mutex);
    return window_without_moments(recording->totals->window);
}

Tap *recording_open_tap(Recording *recording, const Demand *demand, int64_t start, int64_t end)
{
    LOCK_SCOPE(&recording->mutex);
    if (!recording->running)
        return NULL;
    Tap *tap = tap_create(recording->subject, demand, start, end);
    g_ptr_array_add(recording->taps, tap);
    return tap;
}

void recording_shorten_tap(Recording *recording, Tap *tap, int64_t end)
{
    LOCK_SCOPE(&recording->mutex);
    tap->end = MIN(tap->end, MAX(end, tap->window->end));
}

Window *recording_copy_tap(Recording *recording, const Tap *tap)
{
    LOCK_SCOPE(&recording->mutex);
    return tap_copy(tap, recording);
}

int64_t recording_tap_length(Recording *recording, const Tap *tap)
{
    LOCK_SCOPE(&recording->mutex);
    return tap->window->end - tap->window->start;
}

bool recording_tap_is_done(Recording *recording, const Tap *tap)
{
    LOCK_SCOPE(&recording->mutex);
    return tap->done;
}

Window *recording_close_tap(Recording *recording, Tap *tap)
{
    LOCK_SCOPE(&recording->mutex);
    g_ptr_array_remove_fast(recording->taps, tap);
    return tap_finish(tap, recording);
}
