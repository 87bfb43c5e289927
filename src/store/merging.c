#include "store/merging.h"

#include "store/stack_count.h"
#include "store/thinning.h"

enum { NODES_FOR_A_ROW = 8, MERGED_JVM_EVENTS = 256, COARSE_JVM_EVENTS = 64 };

Window *window_merge(Window *const *windows, size_t count)
{
    Window *merged = window_create(windows[0]->resource, windows[0]->start);
    merged->unix_start = windows[0]->unix_start;
    Tally sum = { 0 };
    for (size_t i = 0; i < count; i++) {
        const Window *window = windows[i];
        merged->end = MAX(merged->end, window->end);
        for (Event event = 0; event < EVENT_LIMIT; event++) {
            merged->sampled[event] += window->sampled[event];
            merged->intervals[event] = intervals_join(merged->intervals[event], window->intervals[event]);
        }
        merged->precision.in_compiled_code += window->precision.in_compiled_code;
        merged->precision.in_older_code += window->precision.in_older_code;
        merged->buffer_usage = MAX(merged->buffer_usage, window->buffer_usage);
        merged->detail = MAX(merged->detail, window->detail);
        tally_add_set(&sum, window->samples);
        slow_requests_add_all(&merged->slow, &window->slow);
        jvm_events_add_all(&merged->jvm_events, window->jvm_events);
        if (window->memory)
            memory_course_extend(&merged->memory, memory_course_at(window->memory, 0), window->memory->len);
        for (Event kind = 0; kind < EVENT_LIMIT; kind++)
            if (window->snapshots[kind])
                sample_set_replace(&merged->snapshots[kind], window->snapshots[kind]);
    }
    /* Stored windows are placed by the wall clock, which may have been set back between two. */
    for (Event event = 0; event < EVENT_LIMIT; event++)
        merged->end = MAX(merged->end, merged->start + merged->sampled[event]);
    jvm_events_shorten(&merged->jvm_events, MERGED_JVM_EVENTS);
    merged->samples = tally_take(&sum);
    return merged;
}

static void coarsen_set(SampleSet **set, Detail detail)
{
    g_autoptr(SampleSet) finer = *set;
    if (finer)
        *set = detail == DETAIL_FOLDED ? sample_set_fold_labels(finer) : sample_set_thin(finer, finer->length / 2);
}

Window *window_coarsen(const Window *window)
{
    Window *coarse = window_without_timed_samples(window);
    coarse->detail = window->detail == DETAIL_FULL ? DETAIL_FOLDED : DETAIL_THINNED;
    coarsen_set(&coarse->samples, coarse->detail);
    jvm_events_shorten(&coarse->jvm_events, coarse->detail == DETAIL_FOLDED ? MERGED_JVM_EVENTS : COARSE_JVM_EVENTS);
    for (Event kind = 0; kind < EVENT_LIMIT; kind++)
        coarsen_set(&coarse->snapshots[kind], coarse->detail);
    return coarse;
}

/* Returns whether it had to. */
static bool thin_to_fit(SampleSet **set, size_t rows)
{
    size_t most_nodes = rows * NODES_FOR_A_ROW;
    for (bool has_thinned = false; *set; has_thinned = true) {
        size_t length = (*set)->length, nodes = sample_set_count_nodes(*set);
        if (length <= rows && nodes <= most_nodes)
            return has_thinned;
        g_autoptr(SampleSet) whole = *set;
        *set = sample_set_thin(whole, MIN(rows, nodes > most_nodes ? length * most_nodes / nodes * 7 / 8 + 1 : rows));
        if ((*set)->length >= length)
            return true;
    }
    return false;
}

Window *window_merge_within(Window *const *windows, size_t count, size_t rows)
{
    Window *merged = window_merge(windows, count);
    if (thin_to_fit(&merged->samples, rows))
        merged->detail = DETAIL_THINNED;
    while (merged->slow.bytes > rows * sizeof(Sample) ||
           slow_requests_count_nodes(&merged->slow) > rows * NODES_FOR_A_ROW / 2)
        slow_requests_drop_faster_half(&merged->slow);
    return merged;
}

static void sum_up(SampleSet **set)
{
    g_autoptr(SampleSet) rows = *set;
    StackId other = stack_of_mark(MARK_OTHER);
    Tally sum = { 0 };
    for (size_t i = 0; rows && i < rows->length; i++) {
        Sample sample = rows->samples[i];
        sample.stack = other;
        sample.labels = NO_LABELS;
        tally_add(&sum, &sample);
    }
    *set = rows ? tally_take(&sum) : NULL;
    stack_release(other);
}

Window *window_of_totals(const Window *window)
{
    Window *totals = window_without_timed_samples(window);
    slow_requests_clear(&totals->slow);
    totals->slow = (SlowRequests){ 0 };
    sum_up(&totals->samples);
    for (Event kind = 0; kind < EVENT_LIMIT; kind++)
        sum_up(&totals->snapshots[kind]);
    return totals;
}
