#include "store/cutting.h"

#include "base/clock.h"

#include <string.h>

/* Times are milliseconds after the start of the whole window. */
typedef struct {
    const Window *whole;
    Window *part;
    int64_t first, end;
    GArray *ticks; /* the times of those in the part */
    Tally tally;
    TimedLog log;
} Cut;

static void add_timed_sample(Cut *cut, TimedSample entry, int64_t time)
{
    SampleIds ids = timed_samples_ids(cut->whole->timed, &entry);
    entry.after_start = (uint32_t)(time - cut->first);
    timed_log_add(&cut->log, entry, &ids, SIZE_MAX);
}

/* The interval has held from its own time until that one. */
static void cut_interval(Cut *cut, TimedSample interval, int64_t until)
{
    int64_t from = MAX(interval.after_start, cut->first), length = MIN(until, cut->end) - from;
    if (length <= 0)
        return;
    add_timed_sample(cut, interval, from);
    Intervals *intervals = &cut->part->intervals[interval.row];
    *intervals = intervals_join(*intervals, (Intervals){ interval.weight, interval.weight });
    cut->part->sampled[interval.row] += interval.weight ? length * MILLISECOND : 0;
}

static void cut_ticks_and_intervals(Cut *cut)
{
    const TimedSamples *timed = cut->whole->timed;
    const TimedSample *in_force[EVENT_LIMIT] = { NULL };
    memset(cut->part->sampled, 0, sizeof cut->part->sampled);
    memset(cut->part->intervals, 0, sizeof cut->part->intervals);
    for (const TimedSample *entry = timed->list; entry < timed->list + timed->length; entry++) {
        if (entry->kind == TIMED_TICK && entry->after_start >= cut->first && entry->after_start < cut->end) {
            g_array_append_val(cut->ticks, entry->after_start);
            add_timed_sample(cut, *entry, entry->after_start);
        } else if (entry->kind == TIMED_INTERVAL) {
            if (in_force[entry->row])
                cut_interval(cut, *in_force[entry->row], entry->after_start);
            in_force[entry->row] = entry;
        }
    }
    for (Event event = 0; event < EVENT_LIMIT; event++)
        if (in_force[event])
            cut_interval(cut, *in_force[event], cut->end);
}

static guint ticks_before(const Cut *cut, int64_t time)
{
    guint low = 0;
    for (guint high = cut->ticks->len; low < high;) {
        guint middle = low + (high - low) / 2;
        if (g_array_index(cut->ticks, uint32_t, middle) < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void cut_sample(Cut *cut, TimedSample entry)
{
    Sample sample = cut->whole->samples->samples[entry.row];
    bool is_stay = sample.event == EVENT_WALL;
    int64_t start = entry.after_start, length = is_stay ? (int64_t)entry.span + 1 : 1;
    /* A sample that was taken in the window's last instant belongs to its last part. */
    int64_t limit = cut->part->end == cut->whole->end ? INT64_MAX : cut->end;
    int64_t from = MAX(start, cut->first), to = MIN(start + length, limit);
    if (from >= to)
        return;
    /* A sample of unmounted threads is taken at one moment, and stands for more than that. */
    bool is_crowd = is_stay && length == 1 && entry.weight > MILLISECOND;
    entry.weight = share_of(entry.weight, to - start, length) - share_of(entry.weight, from - start, length);
    sample.weight = entry.weight;
    if (is_stay && !is_crowd) {
        entry.span = (uint32_t)(to - from - 1);
        sample.count = ticks_before(cut, to) - ticks_before(cut, from);
        sample_reckon_stay(&sample, cut->part->intervals[EVENT_WALL].coarsest);
    } else {
        sample.count = is_crowd ? 1 : entry.count;
        sample_reckon_error(&sample);
    }
    entry.row = tally_add(&cut->tally, &sample) & TIMED_ROW_MASK;
    add_timed_sample(cut, entry, from);
}

static void cut_jvm_events(Window *part, const Window *whole)
{
    g_autoptr(GArray) all = g_steal_pointer(&part->jvm_events);
    for (guint i = 0; all && i < all->len; i++) {
        const JvmEvent *event = &g_array_index(all, JvmEvent, i);
        if ((event->start < part->end || part->end == whole->end) &&
            (jvm_event_end(event) > part->start || event->start >= part->start || part->start == whole->start))
            jvm_events_add(&part->jvm_events, event);
    }
}

Window *window_cut(Window *window, int64_t from, int64_t to)
{
    if (!window->timed || (from <= window->start && to >= window->end))
        return window_hold(window);
    g_autoptr(GArray) ticks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    Window *part = window_without_timed_samples(window);
    Cut cut = { window, part, (MAX(from, window->start) - window->start) / MILLISECOND,
                (MIN(to, window->end) - window->start) / MILLISECOND, ticks };
    part->start = window->start + cut.first * MILLISECOND;
    part->end = window->start + cut.end * MILLISECOND;
    part->unix_start += cut.first * MILLISECOND;
    cut_jvm_events(part, window);
    cut_ticks_and_intervals(&cut);
    for (size_t i = 0; i < window->timed->length; i++)
        if (window->timed->list[i].kind == TIMED_SAMPLE)
            cut_sample(&cut, window->timed->list[i]);
    sample_set_release(part->samples);
    part->samples = tally_take(&cut.tally);
    part->timed = timed_log_copy(&cut.log);
    timed_log_give_up(&cut.log);
    return part;
}
