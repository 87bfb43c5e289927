/* open_window.h: a window that is still being written: a JVM's current window, its totals, or one that covers what a
 * reader asked for.
 * Ownership: it holds the stacks of its samples. Finishing it turns it into a Window.
 * Threads: any, under its recording's mutex.
 * Memory: it gives up its timed samples, and then thins its rows, to stay within its share of history.memory. Of too
 * many slow requests it keeps the slowest. */
#pragma once
#include "model/window.h"

/* What an open window wants sampled. */
typedef struct {
    EventSet events;
    bool insists;                 /* even on events that the settings leave out */
    int64_t periods[EVENT_LIMIT]; /* 0 for whatever is in force */
} RequestedRates;

/* What has been in force since the last advance. */
typedef struct {
    EventSet on;
    const int64_t *periods;
    double buffer_usage;
    int64_t slow_from; /* as SlowRequests.complete_from */
} ActiveRates;

typedef struct {
    Window *window;
    Tally tally;
    TimedLog timed;
    GHashTable *stays;              /* for a row of wall time, the position of its last timed sample */
    int64_t intervals[EVENT_LIMIT]; /* as last logged */
    RequestedRates requested;
    int64_t end;
    int64_t slow_from; /* once it has had to drop slow requests, it takes no faster ones */
    size_t memory;
    bool done;
} OpenWindow;

/* One that is kept counts as history's memory. Those of readers share another amount of that size. */
OpenWindow *open_window_create(Resource *resource, const RequestedRates *requested, int64_t start, int64_t end,
                               size_t history_memory, bool kept);
Window *open_window_copy(const OpenWindow *open);
Window *open_window_finish(OpenWindow *open); /* frees it */

bool open_window_covers(const OpenWindow *open, int64_t time);
/* The sample stands for the milliseconds from since to time, both included. */
void open_window_add(OpenWindow *open, int64_t since, int64_t time, const Sample *sample, const SampleIds *ids);
void open_window_add_slow_request(OpenWindow *open, SlowRequest *request);
void open_window_add_tick(OpenWindow *open, int64_t time);
void open_window_advance(OpenWindow *open, int64_t now, ActiveRates active);
