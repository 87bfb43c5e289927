#include "profile/window.h"

#include "base/attributes.h"
#include "base/clock.h"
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
            merged->periods[event] = finer_period(merged->periods[event], window->periods[event]);
            merged->taken[event] = add_saturating(merged->taken[event], window->taken[event]);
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

/* The part of a moment in [from, to), which are milliseconds after the window's start. Adjacent parts add up. */
static bool cut_moment(Moment *moment, int64_t from, int64_t to)
{
    int64_t length = (int64_t)moment->span + 1, count = moment->count, weight = moment->weight;
    int64_t first = CLAMP(from - moment->after_start, 0, length), end = CLAMP(to - moment->after_start, 0, length);
    moment->after_start = (uint32_t)(moment->after_start + first - from);
    moment->span = (uint32_t)(end - first - 1);
    moment->count = (uint32_t)(share_of(count, end, length) - share_of(count, first, length));
    moment->weight = share_of(weight, end, length) - share_of(weight, first, length);
    return moment->count > 0 || moment->weight > 0;
}

Window *window_cut(Window *window, int64_t from, int64_t to)
{
    if (!window->moments || (from <= window->start && to >= window->end))
        return window_hold(window);
    Window *part = window_without_moments(window);
    int64_t first = (MAX(from, window->start) - window->start) / MILLISECOND;
    int64_t end = (MIN(to, window->end) - window->start) / MILLISECOND;
    part->start = window->start + first * MILLISECOND;
    part->end = window->start + end * MILLISECOND;
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        part->sampled[event] = share_of(window->sampled[event], part->end - part->start, window->end - window->start);
        part->taken[event] = 0;
    }
    Tally tally = { 0 };
    MomentLog log = { 0 };
    for (size_t i = 0; i < window->moments->length; i++) {
        Moment moment = window->moments->list[i];
        Sample sample = window->samples->samples[moment.row];
        if (!cut_moment(&moment, first, to >= window->end ? INT64_MAX : end))
            continue;
        sample.count = moment.count;
        sample.weight = moment.weight;
        part->taken[sample.event] += samples_taken(&sample);
        moment.row = tally_add(&tally, &sample);
        moment_log_add(&log, moment, SIZE_MAX);
    }
    sample_set_release(part->samples);
    part->samples = tally_take(&tally);
    part->moments = moment_log_copy(&log);
    moment_log_give_up(&log);
    return part;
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
