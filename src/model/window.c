#include "model/window.h"

#include "base/clock.h"

#include <string.h>

Window *window_create(Resource *resource, int64_t start)
{
    Window *window = g_atomic_rc_box_new0(Window);
    window->resource = resource_hold(resource);
    window->start = window->end = start;
    window->unix_start = clock_to_unix(start);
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
    slow_requests_clear(&window->slow);
    g_clear_pointer(&window->jvm_events, g_array_unref);
    g_clear_pointer(&window->memory, g_array_unref);
    for (Event kind = 0; kind < EVENT_LIMIT; kind++)
        sample_set_release(window->snapshots[kind]);
}

void window_release(Window *window)
{
    g_atomic_rc_box_release_full(window, clear_window);
}

Window *window_without_timed_samples(const Window *window)
{
    Window *copy = window_create(window->resource, 0);
    *copy = *window;
    copy->timed = NULL;
    copy->slow = slow_requests_copy(&window->slow);
    sample_set_hold(copy->samples);
    if (copy->jvm_events)
        g_array_ref(copy->jvm_events);
    if (copy->memory)
        g_array_ref(copy->memory);
    for (Event kind = 0; kind < EVENT_LIMIT; kind++)
        sample_set_hold(copy->snapshots[kind]);
    return copy;
}

Window *window_with_jvm_event(const Window *window, const JvmEvent *event)
{
    Window *copy = window_without_timed_samples(window);
    copy->timed = timed_samples_hold(window->timed);
    g_autoptr(GArray) earlier = g_steal_pointer(&copy->jvm_events);
    jvm_events_add_all(&copy->jvm_events, earlier);
    jvm_events_add(&copy->jvm_events, event);
    return copy;
}

Window *window_without_faster_requests(const Window *window)
{
    Window *copy = window_without_timed_samples(window);
    copy->timed = timed_samples_hold(window->timed);
    slow_requests_drop_faster_half(&copy->slow);
    return copy;
}

size_t window_rows(const Window *window)
{
    size_t rows = window->samples ? window->samples->length - window->samples->exact_rows : 0;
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
