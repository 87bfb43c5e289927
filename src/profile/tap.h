/* tap.h: a window that is still being written: a JVM's open window, its totals, or one that covers what a reader asked
 * for. Its recording locks it. Memory: it gives up its moments, and then thins its rows, to stay within its share. */
#pragma once
#include "profile/window.h"

/* What a tap wants sampled. */
typedef struct {
    EventSet events;
    bool insists;                 /* even on events that the settings leave out */
    int64_t periods[EVENT_LIMIT]; /* 0 for whatever is in force */
} Demand;

/* What has been in force since the last advance. */
typedef struct {
    EventSet on;
    const int64_t *periods;
    double buffer_usage;
} Regime;

typedef struct {
    Window *window;
    Tally tally;
    MomentLog moments;
    GHashTable *stays; /* for a row of wall time, its last moment */
    int64_t intervals[EVENT_LIMIT]; /* as last logged */
    Demand demand;
    int64_t end;
    size_t memory;
    bool done;
} Tap;

/* A tap that is kept counts as history's memory. Those of readers share another amount of that size. */
Tap *tap_create(Subject *subject, const Demand *demand, int64_t start, int64_t end, size_t history_memory, bool kept);
Window *tap_copy(const Tap *tap);
Window *tap_finish(Tap *tap); /* frees it */

bool tap_covers(const Tap *tap, int64_t time);
/* The sample stands for the milliseconds from since to time, both included. */
void tap_add(Tap *tap, int64_t since, int64_t time, const Sample *sample);
void tap_add_tick(Tap *tap, int64_t time);
void tap_advance(Tap *tap, int64_t now, Regime regime);
