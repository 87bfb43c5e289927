#include "profile/window.h"

#include "base/attributes.h"
#include "profile/thinning.h"

#include <string.h>

Subject *subject_create(void)
{
    Subject *subject = g_atomic_rc_box_new0(Subject);
    subject->attributes = attributes_create();
    return subject;
}

Subject *subject_hold(Subject *subject)
{
    return g_atomic_rc_box_acquire(subject);
}

static void clear_subject(void *data)
{
    Subject *subject = data;
    g_free(subject->id);
    g_free(subject->name);
    g_free(subject->service_name);
    g_free(subject->java_version);
    g_array_unref(subject->attributes);
}

void subject_release(Subject *subject)
{
    if (subject)
        g_atomic_rc_box_release_full(subject, clear_subject);
}

Window *window_create(Subject *subject, int64_t start)
{
    Window *window = g_atomic_rc_box_new0(Window);
    window->subject = subject_hold(subject);
    window->start = window->end = start;
    return window;
}

Window *window_hold(Window *window)
{
    return g_atomic_rc_box_acquire(window);
}

static void clear_window(void *data)
{
    Window *window = data;
    subject_release(window->subject);
    sample_set_release(window->samples);
    moments_release(window->moments);
    for (Snapshot kind = 0; kind < SNAPSHOT_LIMIT; kind++)
        sample_set_release(window->snapshots[kind]);
}

void window_release(Window *window)
{
    g_atomic_rc_box_release_full(window, clear_window);
}

Window *window_merge(Window *const *windows, size_t count)
{
    Window *merged = window_create(windows[0]->subject, windows[0]->start);
    Tally sum = { 0 };
    for (size_t i = 0; i < count; i++) {
        const Window *window = windows[i];
        merged->end = window->end;
        for (Event event = 0; event < EVENT_LIMIT; event++) {
            merged->sampled[event] += window->sampled[event];
            merged->intervals[event] = intervals_join(merged->intervals[event], window->intervals[event]);
        }
        merged->precision.in_compiled_code += window->precision.in_compiled_code;
        merged->precision.in_older_code += window->precision.in_older_code;
        merged->buffer_usage = MAX(merged->buffer_usage, window->buffer_usage);
        merged->detail = MAX(merged->detail, window->detail);
        tally_add_set(&sum, window->samples);
        for (Snapshot kind = 0; kind < SNAPSHOT_LIMIT; kind++)
            if (window->snapshots[kind])
                sample_set_replace(&merged->snapshots[kind], window->snapshots[kind]);
    }
    merged->samples = tally_take(&sum);
    return merged;
}

Window *window_without_moments(const Window *window)
{
    Window *copy = window_create(window->subject, 0);
    *copy = *window;
    copy->moments = NULL;
    sample_set_hold(copy->samples);
    for (Snapshot kind = 0; kind < SNAPSHOT_LIMIT; kind++)
        sample_set_hold(copy->snapshots[kind]);
    return copy;
}

static void coarsen_set(SampleSet **set, Detail detail)
{
    g_autoptr(SampleSet) finer = *set;
    if (finer)
        *set = detail == DETAIL_FOLDED ? sample_set_fold_threads(finer) : sample_set_thin(finer, finer->length / 2);
}

Window *window_coarsen(const Window *window)
{
    Window *coarse = window_without_moments(window);
    coarse->detail = window->detail == DETAIL_FULL ? DETAIL_FOLDED : DETAIL_THINNED;
    coarsen_set(&coarse->samples, coarse->detail);
    for (Snapshot kind = 0; kind < SNAPSHOT_LIMIT; kind++)
        coarsen_set(&coarse->snapshots[kind], coarse->detail);
    return coarse;
}

size_t window_rows(const Window *window)
{
    size_t rows = window->samples ? window->samples->length : 0;
    for (Snapshot kind = 0; kind < SNAPSHOT_LIMIT; kind++)
        rows += window->snapshots[kind] ? window->snapshots[kind]->length : 0;
    return rows;
}

static void add_totals(const SampleSet *set, Total totals[EVENT_LIMIT])
{
    for (size_t i = 0; set && i < set->length; i++) {
        Total *total = &totals[set->samples[i].event];
        total->count = add_saturating(total->count, set->samples[i].count);
        total->weight = add_saturating(total->weight, set->samples[i].weight);
    }
}

void window_totals(const Window *window, Total totals[EVENT_LIMIT])
{
    memset(totals, 0, EVENT_LIMIT * sizeof *totals);
    add_totals(window->samples, totals);
    for (Snapshot kind = 0; kind < SNAPSHOT_LIMIT; kind++)
        add_totals(window->snapshots[kind], totals);
}

static void release_element(void *window)
{
    window_release(window);
}

GPtrArray *window_list_create(void)
{
    return g_ptr_array_new_with_free_func(release_element);
}
