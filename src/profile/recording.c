#include "profile/recording.h"

#include "base/lock.h"
#include "base/text.h"

enum { TOTALS_ROW_BYTES = 128 };

/* A window that is still being written. The open window is one of these too. */
struct Tap {
    Window *window;
    Tally tally;
    EventSet events;
    int64_t end;
    bool done;
};

struct Recording {
    GMutex mutex;
    Subject *subject;
    Tap *open, *totals;
    GPtrArray *taps;
    SampleSet *snapshots[SNAPSHOT_LIMIT];
    size_t totals_memory;
    bool running, pinned;
};

static Tap *tap_create(Subject *subject, EventSet events, int64_t start, int64_t end)
{
    Tap *tap = g_new0(Tap, 1);
    *tap = (Tap){ .window = window_create(subject, start), .events = events, .end = end };
    return tap;
}

static void hold_snapshots(Window *window, const Recording *recording)
{
    for (Snapshot kind = 0; kind < SNAPSHOT_LIMIT; kind++)
        window->snapshots[kind] = sample_set_hold(recording->snapshots[kind]);
}

static Window *tap_finish(Tap *tap, const Recording *recording)
{
    Window *window = tap->window;
    window->samples = tally_take(&tap->tally);
    hold_snapshots(window, recording);
    g_free(tap);
    return window;
}

static Window *tap_copy(const Tap *tap, const Recording *recording)
{
    Window *copy = window_create(tap->window->subject, 0);
    *copy = *tap->window;
    copy->samples = tally_copy(&tap->tally);
    hold_snapshots(copy, recording);
    return copy;
}

static bool tap_covers(const Tap *tap, int64_t time)
{
    return time >= tap->window->start && time < tap->end;
}

static void tap_advance(Tap *tap, int64_t now, EventSet on, const int64_t periods[EVENT_LIMIT])
{
    int64_t passed = MIN(now, tap->end) - tap->window->end;
    if (tap->done || passed <= 0)
        return;
    tap->window->end += passed;
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        if (events_hold(on & tap->events, event)) {
            tap->window->sampled[event] += passed;
            tap->window->periods[event] = periods[event];
        }
    }
    tap->done = now >= tap->end;
}

Recording *recording_create(Subject *subject, size_t totals_memory)
{
    Recording *recording = g_new0(Recording, 1);
    g_mutex_init(&recording->mutex);
    recording->subject = subject_hold(subject);
    recording->totals = tap_create(subject, ~(EventSet)0, 0, INT64_MAX);
    recording->taps = g_ptr_array_new();
    recording->totals_memory = totals_memory;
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
    subject_release(recording->subject);
    g_mutex_clear(&recording->mutex);
    g_free(recording);
}

void recording_open_window(Recording *recording, int64_t start, EventSet events)
{
    LOCK_SCOPE(&recording->mutex);
    recording->open = tap_create(recording->subject, events, start, INT64_MAX);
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
    g_autofree char *folded = text_fold_digits(stack_label(sample.thread));
    StackId thread = sample.thread = stack_of_label(folded);
    StackId overflow = NO_STACK;
    if (!tally_find(totals, &sample)) {
        bool room = (size_t)totals->length * TOTALS_ROW_BYTES < recording->totals_memory;
        if (!room || !stack_pin(sample.stack, recording->totals_memory)) {
            sample.stack = overflow = stack_of_mark(MARK_OTHER);
            sample.thread = NO_STACK;
            if (!tally_find(totals, &sample))
                stack_pin(overflow, SIZE_MAX);
        }
    }
    tally_add(totals, &sample);
    stack_release(overflow);
    stack_release(thread);
}

void recording_add(Recording *recording, int64_t time, const Sample *sample)
{
    LOCK_SCOPE(&recording->mutex);
    if (recording->open && events_hold(recording->open->events, sample->event))
        tally_add(&recording->open->tally, sample);
    if (events_hold(EVENTS_CUMULATIVE, sample->event) && recording->pinned)
        add_to_totals(recording, *sample);
    for (guint i = 0; i < recording->taps->len; i++) {
        Tap *tap = recording->taps->pdata[i];
        if (events_hold(tap->events, sample->event) && tap_covers(tap, time))
            tally_add(&tap->tally, sample);
    }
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

void recording_advance(Recording *recording, int64_t now, EventSet on, const int64_t periods[EVENT_LIMIT])
{
    LOCK_SCOPE(&recording->mutex);
    if (recording->open)
        tap_advance(recording->open, now, on, periods);
    tap_advance(recording->totals, now, on, periods);
    for (guint i = 0; i < recording->taps->len; i++)
        tap_advance(recording->taps->pdata[i], now, on, periods);
}

void recording_stop(Recording *recording)
{
    LOCK_SCOPE(&recording->mutex);
    recording->running = false;
    for (guint i = 0; i < recording->taps->len; i++)
        ((Tap *)recording->taps->pdata[i])->done = true;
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

EventSet recording_tapped_events(Recording *recording)
{
    LOCK_SCOPE(&recording->mutex);
    EventSet events = 0;
    for (guint i = 0; i < recording->taps->len; i++) {
        const Tap *tap = recording->taps->pdata[i];
        events |= tap->done ? 0 : tap->events;
    }
    return events;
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
    Window *copy = window_create(recording->subject, 0);
    *copy = *recording->totals->window;
    return copy;
}

Tap *recording_open_tap(Recording *recording, EventSet events, int64_t start, int64_t end)
{
    LOCK_SCOPE(&recording->mutex);
    if (!recording->running)
        return NULL;
    Tap *tap = tap_create(recording->subject, events, start, end);
    g_ptr_array_add(recording->taps, tap);
    return tap;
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
