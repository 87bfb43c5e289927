#include "profile/recording.h"

#include "base/lock.h"

enum { TOTALS_ROW_BYTES = 128, TOTALS_FRACTION = 3 };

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

static Window *with_snapshots(Window *window, const Recording *recording)
{
    for (Snapshot kind = 0; kind < SNAPSHOT_LIMIT; kind++)
        if (recording->snapshots[kind])
            sample_set_replace(&window->snapshots[kind], recording->snapshots[kind]);
    return window;
}

/* The live heap may be forgotten before the tap is read. */
static void end_tap(Tap *tap, const Recording *recording)
{
    if (!tap->done)
        with_snapshots(tap->window, recording);
    tap->done = true;
}

Recording *recording_create(Subject *subject, EventSet totalled, size_t memory)
{
    Recording *recording = g_new0(Recording, 1);
    g_mutex_init(&recording->mutex);
    recording->subject = subject_hold(subject);
    recording->totals = tap_create(subject, &(Demand){ .events = totalled }, 0, INT64_MAX, memory, true);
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
        window_release(tap_finish(recording->open));
    window_release(tap_finish(recording->totals));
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
    recording->open = tap_create(recording->subject, &(Demand){ .events = events }, start, INT64_MAX, recording->memory, true);
    Window *totals = recording->totals->window;
    if (totals->start == 0)
        totals->start = start;
    if (!recording->running)
        totals->end = start;
    recording->running = true;
}

Window *recording_close_window(Recording *recording, History *history)
{
    LOCK_SCOPE(&recording->mutex);
    g_autoptr(Window) window = recording->open ? tap_finish(g_steal_pointer(&recording->open)) : NULL;
    if (!window || window->end == window->start)
        return NULL;
    history_add(history, with_snapshots(window, recording));
    return g_steal_pointer(&window);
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
        tap_add(recording->open, since, time, sample);
    if (events_hold(EVENTS_CUMULATIVE & recording->totals->demand.events, sample->event) && recording->pinned)
        add_to_totals(recording, *sample);
    for (guint i = 0; i < recording->taps->len; i++)
        if (tap_covers(recording->taps->pdata[i], time))
            tap_add(recording->taps->pdata[i], since, time, sample);
}

void recording_add_tick(Recording *recording, int64_t time)
{
    LOCK_SCOPE(&recording->mutex);
    if (recording->open)
        tap_add_tick(recording->open, time);
    for (guint i = 0; i < recording->taps->len; i++)
        if (tap_covers(recording->taps->pdata[i], time))
            tap_add_tick(recording->taps->pdata[i], time);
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
        tap_advance(recording->open, now, regime);
    tap_advance(recording->totals, now, regime);
    for (guint i = 0; i < recording->taps->len; i++) {
        Tap *tap = recording->taps->pdata[i];
        tap_advance(tap, now, regime);
        if (now >= tap->end)
            end_tap(tap, recording);
    }
}

void recording_stop(Recording *recording)
{
    LOCK_SCOPE(&recording->mutex);
    recording->running = false;
    for (guint i = 0; i < recording->taps->len; i++)
        end_tap(recording->taps->pdata[i], recording);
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
    return recording->open ? with_snapshots(tap_copy(recording->open), recording) : NULL;
}

Window *recording_copy_totals(Recording *recording)
{
    LOCK_SCOPE(&recording->mutex);
    return with_snapshots(tap_copy(recording->totals), recording);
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
    /* The caller may have been held up since it read the clock. */
    int64_t late = MAX(recording->totals->window->end - start, 0);
    Tap *tap = tap_create(recording->subject, demand, start + late, add_saturating(end, late), recording->memory, false);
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
    return with_snapshots(tap_copy(tap), recording);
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
    return with_snapshots(tap_finish(tap), recording);
}
