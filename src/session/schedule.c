#include "session/schedule.h"

void schedule_open_window(Schedule *schedule, int64_t start)
{
    const Settings *settings = schedule->context->settings;
    schedule->events = event_plan_for_window(&schedule->context->plan, settings->schedule == SCHEDULE_ROTATE,
                                             (uint64_t)schedule->windows);
    recording_open_window(schedule->recording, start, schedule->events);
    schedule->is_open = true;
    schedule->phase_end = start + settings->window;
}

static void close_window(Schedule *schedule)
{
    g_autoptr(Window) window = recording_close_window(schedule->recording, schedule->context->history);
    schedule->is_open = false;
    schedule->events &= events_with_implied(events_where(event_is_snapshot));
    if (!window)
        return;
    g_queue_push_tail(&schedule->unpushed, window_hold(window));
    schedule->windows++;
    schedule->last_window_end = window->end;
}

void schedule_push(Schedule *schedule, int64_t settled_until)
{
    for (const Window *next; (next = g_queue_peek_head(&schedule->unpushed)) && next->end <= settled_until;) {
        g_autoptr(Window) window = g_queue_pop_head(&schedule->unpushed);
        pusher_add_window(schedule->context->pusher, window);
        if (schedule->context->disk)
            disk_writer_add(schedule->context->disk->writer, window);
    }
}

void schedule_change_phase(Schedule *schedule)
{
    int64_t rest = schedule->is_open ? schedule->context->settings->rest : 0;
    close_window(schedule);
    if (rest > 0)
        schedule->phase_end += rest;
    else
        schedule_open_window(schedule, schedule->phase_end);
}

void schedule_stop(Schedule *schedule)
{
    close_window(schedule);
    schedule_push(schedule, INT64_MAX);
    recording_stop(schedule->recording);
    schedule->phase_end = INT64_MAX;
}
