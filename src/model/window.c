#include "model/window.h"

#include "base/attributes.h"
#include "store/thinning.h"

#include <string.h>

Resource *resource_create(void)
{
    Resource *resource = g_atomic_rc_box_new0(Resource);
    resource->attributes = attributes_create();
    return resource;
}

Resource *resource_hold(Resource *resource)
{
    return g_atomic_rc_box_acquire(resource);
}

static void clear_resource(void *data)
{
    Resource *resource = data;
    g_free(resource->id);
    g_free(resource->name);
    g_free(resource->service_name);
    g_free(resource->java_version);
    g_array_unref(resource->attributes);
}

void resource_release(Resource *resource)
{
    if (resource)
        g_atomic_rc_box_release_full(resource, clear_resource);
}

Window *window_create(Resource *resource, int64_t start)
{
    Window *window = g_atomic_rc_box_new0(Window);
    window->resource = resource_hold(resource);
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
    resource_release(window->resource);
    sample_set_release(window->samples);
    timed_samples_release(window->timed);
    for (Event kind = 0; kind < EVENT_LIMIT; kind++)
        sample_set_release(window->snapshots[kind]);
}

void window_release(Window *window)
{
    g_atomic_rc_box_release_full(window, clear_window);
}

Window *window_merge(Window *const *windows, size_t count)
{
    Window *merged = window_create(windows[0]->resource, windows[0]->start);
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
        for (Event kind = 0; kind < EVENT_LIMIT; kind++)
            if (window->snapshots[kind])
                sample_set_replace(&merged->snapshots[kind], window->snapshots[kind]);
    }
    merged->samples = tally_take(&sum);
    return merged;
}

Window *window_without_timed_samples(const Window *window)
{
    Window *copy = window_create(window->resource, 0);
    *copy = *window;
    copy->timed = NULL;
    sample_set_hold(copy->samples);
    for (Event kind = 0; kind < EVENT_LIMIT; kind++)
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
    Window *coarse = window_without_timed_samples(window);
    coarse->detail = window->detail == DETAIL_FULL ? DETAIL_FOLDED : DETAIL_THINNED;
    coarsen_set(&coarse->samples, coarse->detail);
    for (Event kind = 0; kind < EVENT_LIMIT; kind++)
        coarsen_set(&coarse->snapshots[kind], coarse->detail);
    return coarse;
}

size_t window_rows(const Window *window)
{
    size_t rows = window->samples ? window->samples->length : 0;
    for (Event kind = 0; kind < EVENT_LIMIT; kind++)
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
    for (Event kind = 0; kind < EVENT_LIMIT; kind++)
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
