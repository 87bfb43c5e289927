#include "store/recording.h"

#include "base/clock.h"
#include "base/lock.h"

enum { TOTALS_ROW_BYTES = 128, TOTALS_FRACTION = 3 };

struct Recording {
    GMutex mutex;
    Resource *resource;
    OpenWindow *open, *totals;
    GPtrArray *reader_windows;
    SampleSet *snapshots[EVENT_LIMIT];
    MemoryAccount last_memory;
    EventSet totalled;
    size_t memory;
    LabelSet last_labels, last_folded_labels;
    bool running, pinned;
};

static Window *with_snapshots(Window *window, const Recording *recording)
{
    for (Event kind = 0; kind < EVENT_LIMIT; kind++)
        if (recording->snapshots[kind])
            sample_set_replace(&window->snapshots[kind], recording->snapshots[kind]);
    return window;
}

/* The live heap may be forgotten before the window is read, so the snapshots are taken now. */
static void end_reader_window(OpenWindow *open, const Recording *recording)
{
    if (!open->done)
        with_snapshots(open->window, recording);
    open->done = true;
}

Recording *recording_create(Resource *resource, EventSet totalled, size_t memory)
{
    Recording *recording = g_new0(Recording, 1);
    g_mutex_init(&recording->mutex);
    recording->resource = resource_hold(resource);
    recording->totals =
        open_window_create(resource, &(RequestedRates){ .events = totalled }, 0, INT64_MAX, memory, true);
    timed_log_give_up(&recording->totals->timed);
    recording->reader_windows = g_ptr_array_new();
    recording->totalled = totalled & events_where(event_has_totals);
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
        window_release(open_window_finish(recording->open));
    window_release(open_window_finish(recording->totals));
    g_ptr_array_unref(recording->reader_windows);
    for (Event kind = 0; kind < EVENT_LIMIT; kind++)
        sample_set_release(recording->snapshots[kind]);
    stack_release(recording->last_labels);
    stack_release(recording->last_folded_labels);
    resource_release(recording->resource);
    g_mutex_clear(&recording->mutex);
    g_free(recording);
}

void recording_open_window(Recording *recording, int64_t start, EventSet events)
{
    LOCK_SCOPE(&recording->mutex);
    recording->open = open_window_create(recording->resource, &(RequestedRates){ .events = events }, start, INT64_MAX,
                                         recording->memory, true);
    if (recording->last_memory.time)
        memory_course_extend(&recording->open->window->memory, &recording->last_memory, 1);
    Window *totals = recording->totals->window;
    if (totals->start == 0)
        totals->unix_start = clock_to_unix(totals->start = start);
    if (!recording->running)
        totals->end = start;
    recording->running = true;
}

Window *recording_close_window(Recording *recording, History *history)
{
    LOCK_SCOPE(&recording->mutex);
    g_autoptr(Window) window = recording->open ? open_window_finish(g_steal_pointer(&recording->open)) : NULL;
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
    if (sample.labels != recording->last_labels) {
        stack_replace(&recording->last_labels, sample.labels);
        stack_release(recording->last_folded_labels);
        recording->last_folded_labels = label_set_folded(sample.labels);
    }
    sample.labels = recording->last_folded_labels;
    StackId overflow = NO_STACK;
    if (!tally_find(totals, &sample)) {
        bool room = (size_t)totals->length * TOTALS_ROW_BYTES < limit;
        if (!room || !stack_pin(sample.stack, limit)) {
            sample.stack = overflow = stack_of_mark(MARK_OTHER);
            sample.labels = NO_LABELS;
            if (!tally_find(totals, &sample))
                stack_pin(overflow, SIZE_MAX);
        }
    }
    tally_add(totals, &sample);
    stack_release(overflow);
}

void recording_add(Recording *recording, int64_t since, int64_t time, const Sample *sample, const SampleIds *ids)
{
    LOCK_SCOPE(&recording->mutex);
    if (recording->open)
        open_window_add(recording->open, since, time, sample, ids);
    for (guint i = 0; i < recording->reader_windows->len; i++)
        if (open_window_covers(recording->reader_windows->pdata[i], time))
            open_window_add(recording->reader_windows->pdata[i], since, time, sample, ids);
}

void recording_add_to_totals(Recording *recording, const Sample *sample)
{
    if (!events_hold(recording->totalled, sample->event))
        return;
    LOCK_SCOPE(&recording->mutex);
    if (recording->pinned)
        add_to_totals(recording, *sample);
}

void recording_add_slow_request(Recording *recording, SlowRequest *request)
{
    LOCK_SCOPE(&recording->mutex);
    if (recording->open)
        open_window_add_slow_request(recording->open, request);
    for (guint i = 0; i < recording->reader_windows->len; i++)
        if (open_window_covers(recording->reader_windows->pdata[i], request->start + request->duration))
            open_window_add_slow_request(recording->reader_windows->pdata[i], request);
}

void recording_add_jvm_event(Recording *recording, const JvmEvent *event)
{
    LOCK_SCOPE(&recording->mutex);
    if (recording->open)
        jvm_events_add(&recording->open->window->jvm_events, event);
    for (guint i = 0; i < recording->reader_windows->len; i++) {
        OpenWindow *open = recording->reader_windows->pdata[i];
        if (open_window_covers(open, jvm_event_end(event)))
            jvm_events_add(&open->window->jvm_events, event);
    }
}

void recording_add_tick(Recording *recording, int64_t time)
{
    LOCK_SCOPE(&recording->mutex);
    if (recording->open)
        open_window_add_tick(recording->open, time);
    for (guint i = 0; i < recording->reader_windows->len; i++)
        if (open_window_covers(recording->reader_windows->pdata[i], time))
            open_window_add_tick(recording->reader_windows->pdata[i], time);
}

static void add_precision(OpenWindow *open, Precision precision)
{
    open->window->precision.in_compiled_code += precision.in_compiled_code;
    open->window->precision.in_older_code += precision.in_older_code;
}

void recording_add_precision(Recording *recording, int64_t time, Precision precision)
{
    LOCK_SCOPE(&recording->mutex);
    add_precision(recording->totals, precision);
    if (recording->open)
        add_precision(recording->open, precision);
    for (guint i = 0; i < recording->reader_windows->len; i++)
        if (open_window_covers(recording->reader_windows->pdata[i], time))
            add_precision(recording->reader_windows->pdata[i], precision);
}

void recording_set_snapshot(Recording *recording, Event kind, SampleSet *set)
{
    LOCK_SCOPE(&recording->mutex);
    sample_set_replace(&recording->snapshots[kind], set);
}

void recording_add_memory(Recording *recording, const MemoryAccount *account)
{
    LOCK_SCOPE(&recording->mutex);
    recording->last_memory = *account;
    if (recording->open)
        memory_course_extend(&recording->open->window->memory, account, 1);
}

MemoryAccount recording_last_memory(Recording *recording)
{
    LOCK_SCOPE(&recording->mutex);
    return recording->last_memory;
}

void recording_advance(Recording *recording, int64_t now, ActiveRates active)
{
    LOCK_SCOPE(&recording->mutex);
    if (recording->open)
        open_window_advance(recording->open, now, active);
    open_window_advance(recording->totals, now, active);
    for (guint i = 0; i < recording->reader_windows->len; i++) {
        OpenWindow *open = recording->reader_windows->pdata[i];
        open_window_advance(open, now, active);
        if (now >= open->end)
            end_reader_window(open, recording);
    }
}

void recording_stop(Recording *recording)
{
    LOCK_SCOPE(&recording->mutex);
    recording->running = false;
    for (guint i = 0; i < recording->reader_windows->len; i++)
        end_reader_window(recording->reader_windows->pdata[i], recording);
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

RequestedRates recording_requested_rates(Recording *recording, EventSet allowed)
{
    LOCK_SCOPE(&recording->mutex);
    RequestedRates all = { 0 };
    for (guint i = 0; i < recording->reader_windows->len; i++) {
        const OpenWindow *open = recording->reader_windows->pdata[i];
        if (open->done)
            continue;
        all.events |= open->requested.insists ? open->requested.events : open->requested.events & allowed;
        for (Event event = 0; event < EVENT_LIMIT; event++)
            all.periods[event] = finer_period(all.periods[event], open->requested.periods[event]);
    }
    return all;
}

int64_t recording_next_reader_edge(Recording *recording, int64_t after)
{
    LOCK_SCOPE(&recording->mutex);
    int64_t edge = INT64_MAX;
    for (guint i = 0; i < recording->reader_windows->len; i++) {
        const OpenWindow *open = recording->reader_windows->pdata[i];
        if (!open->done)
            edge = MIN(edge, open->window->start > after ? open->window->start : open->end);
    }
    return edge;
}

Window *recording_copy_open_window(Recording *recording)
{
    LOCK_SCOPE(&recording->mutex);
    return recording->open ? with_snapshots(open_window_copy(recording->open), recording) : NULL;
}

Window *recording_copy_totals(Recording *recording)
{
    LOCK_SCOPE(&recording->mutex);
    return with_snapshots(open_window_copy(recording->totals), recording);
}

Window *recording_copy_times(Recording *recording)
{
    LOCK_SCOPE(&recording->mutex);
    return window_without_timed_samples(recording->totals->window);
}

OpenWindow *recording_open_reader_window(Recording *recording, const RequestedRates *requested, int64_t start,
                                         int64_t end)
{
    LOCK_SCOPE(&recording->mutex);
    if (!recording->running)
        return NULL;
    /* The caller may have been held up since it read the clock. */
    int64_t late = MAX(recording->totals->window->end - start, 0);
    OpenWindow *open = open_window_create(recording->resource, requested, start + late, add_saturating(end, late),
                                          recording->memory, false);
    g_ptr_array_add(recording->reader_windows, open);
    return open;
}

void recording_shorten_reader_window(Recording *recording, OpenWindow *open, int64_t end)
{
    LOCK_SCOPE(&recording->mutex);
    open->end = MIN(open->end, MAX(end, open->window->end));
}

Window *recording_copy_reader_window(Recording *recording, const OpenWindow *open)
{
    LOCK_SCOPE(&recording->mutex);
    return with_snapshots(open_window_copy(open), recording);
}

int64_t recording_reader_window_length(Recording *recording, const OpenWindow *open)
{
    LOCK_SCOPE(&recording->mutex);
    return open->window->end - open->window->start;
}

bool recording_reader_window_is_done(Recording *recording, const OpenWindow *open)
{
    LOCK_SCOPE(&recording->mutex);
    return open->done;
}

Window *recording_close_reader_window(Recording *recording, OpenWindow *open)
{
    LOCK_SCOPE(&recording->mutex);
    g_ptr_array_remove_fast(recording->reader_windows, open);
    return with_snapshots(open_window_finish(open), recording);
}
