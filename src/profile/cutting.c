#include "profile/cutting.h"

#include "base/clock.h"

#include <string.h>

/* Times are milliseconds after the start of the whole window. */
typedef struct {
    const Window *whole;
    Window *part;
    int64_t first, end;
    GArray *ticks; /* the times of those in the part */
    Tally tally;
    MomentLog log;
} Cut;

static void add_moment(Cut *cut, Moment moment, int64_t time)
{
    moment.after_start = (uint32_t)(time - cut->first);
    moment_log_add(&cut->log, moment, SIZE_MAX);
}

/* The interval has held from its own time until that one. */
static void cut_interval(Cut *cut, Moment interval, int64_t until)
{
    int64_t from = MAX(interval.after_start, cut->first), length = MIN(until, cut->end) - from;
    if (length <= 0)
        return;
    add_moment(cut, interval, from);
    Intervals *intervals = &cut->part->intervals[interval.row];
    *intervals = intervals_join(*intervals, (Intervals){ interval.weight, interval.weight });
    cut->part->sampled[interval.row] += interval.weight ? length * MILLISECOND : 0;
}

static void cut_ticks_and_intervals(Cut *cut)
{
    const Moments *moments = cut->whole->moments;
    const Moment *in_force[EVENT_LIMIT] = { NULL };
    memset(cut->part->sampled, 0, sizeof cut->part->sampled);
    memset(cut->part->intervals, 0, sizeof cut->part->intervals);
    for (const Moment *moment = moments->list; moment < moments->list + moments->length; moment++) {
        if (moment->kind == MOMENT_TICK && moment->after_start >= cut->first && moment->after_start < cut->end) {
            g_array_append_val(cut->ticks, moment->after_start);
            add_moment(cut, *moment, moment->after_start);
        } else if (moment->kind == MOMENT_INTERVAL) {
            if (in_force[moment->row])
                cut_interval(cut, *in_force[moment->row], moment->after_start);
            in_force[moment->row] = moment;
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

static void cut_sample(Cut *cut, Moment moment)
{
    int64_t start = moment.after_start, length = (int64_t)moment.span + 1;
    /* A sample that was taken in the window's last instant belongs to its last part. */
    int64_t limit = cut->part->end == cut->whole->end ? INT64_MAX : cut->end;
    int64_t from = MAX(start, cut->first), to = MIN(start + length, limit);
    if (from >= to)
        return;
    Sample sample = cut->whole->samples->samples[moment.row];
    sample.count = moment.count;
    sample.weight = share_of(moment.weight, to - start, length) - share_of(moment.weight, from - start, length);
    if (sample.event == EVENT_WALL) {
        sample.count = ticks_before(cut, to) - ticks_before(cut, from);
        sample_reckon_stay(&sample, cut->part->intervals[EVENT_WALL].coarsest);
    } else {
        sample_reckon_error(&sample);
    }
    add_moment(cut,
               (Moment){ tally_add(&cut->tally, &sample) & MOMENT_ROW_MASK, MOMENT_SAMPLE,
                         .span = (uint32_t)(to - from - 1), .count = (uint32_t)sample.count, .weight = sample.weight },
               from);
}

Window *window_cut(Window *window, int64_t from, int64_t to)
{
    if (!window->moments || (from <= window->start && to >= window->end))
        return window_hold(window);
    g_autoptr(GArray) ticks = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    Window *part = window_without_moments(window);
    Cut cut = { window, part, (MAX(from, window->start) - window->start) / MILLISECOND,
                (MIN(to, window->end) - window->start) / MILLISECOND, ticks };
    part->start = window->start + cut.first * MILLISECOND;
    part->end = window->start + cut.end * MILLISECOND;
    cut_ticks_and_intervals(&cut);
    for (size_t i = 0; i < window->moments->length; i++)
        if (window->moments->list[i].kind == MOMENT_SAMPLE)
            cut_sample(&cut, window->moments->list[i]);
    sample_set_release(part->samples);
    part->samples = tally_take(&cut.tally);
    part->moments = moment_log_copy(&cut.log);
    moment_log_give_up(&cut.log);
    return part;
}
