#include "model/coverage.h"

static int compare_starts(const void *left, const void *right)
{
    int64_t a = (*(const Window *const *)left)->start, b = (*(const Window *const *)right)->start;
    return (a > b) - (a < b);
}

Coverage coverage_of(GPtrArray *windows, EventSet events)
{
    g_autoptr(GPtrArray) by_start = g_ptr_array_new();
    g_ptr_array_extend(by_start, windows, NULL, NULL);
    g_ptr_array_sort(by_start, compare_starts);
    Coverage coverage = { 0 };
    int64_t counted_until = INT64_MIN;
    for (guint i = 0; i < by_start->len; i++) {
        const Window *window = by_start->pdata[i];
        coverage.start = i == 0 ? window->start : coverage.start;
        coverage.end = i == 0 ? window->end : MAX(coverage.end, window->end);
        coverage.taken_is_guessed |= window->taken_is_guessed;
        int64_t sampled = 0;
        for (Event event = 0; event < EVENT_LIMIT; event++) {
            if (events_hold(events, event)) {
                sampled = MAX(sampled, window->sampled[event]);
                coverage.intervals = intervals_join(coverage.intervals, window->intervals[event]);
            }
        }
        if (sampled > 0 && window->end > counted_until) {
            coverage.duration += MIN(sampled, window->end - MAX(window->start, counted_until));
            counted_until = window->end;
        }
    }
    return coverage;
}

int64_t coverage_mean_interval(const Coverage *coverage)
{
    int64_t finest = coverage->intervals.finest;
    /* A late signal counts twice. That must not make a profile's period depend on the machine's load. */
    bool is_steady = finest > 0 && finest == coverage->intervals.coarsest;
    return MAX(is_steady || coverage->taken[0] == 0 ? finest : coverage->weight_taken / coverage->taken[0], 1);
}
