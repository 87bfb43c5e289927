/* timed_samples.h: when each sample of a window was taken. A TimedLog grows, under its owner's lock; TimedSamples are
 * a log frozen, which any thread may hold and read. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    TIMED_SAMPLE,   /* with a span, its weight is spread evenly over that */
    TIMED_TICK,     /* all threads were looked at, for wall */
    TIMED_INTERVAL, /* from now on, the event in row has the interval in weight; 0 while it is off */
} TimedKind;

/* Times are milliseconds. */
typedef struct {
    uint32_t row : 30; /* in the window's samples */
    uint32_t kind : 2;
    uint32_t after_start, span, count;
    int64_t weight;
} TimedSample;

enum { TIMED_ROW_MASK = (1 << 30) - 1 };

typedef struct {
    size_t length;
    TimedSample list[];
} TimedSamples;

/* Starts as all zeros, but for kept. It has every sample or none. */
typedef struct {
    TimedSample *list;
    size_t length, capacity;
    bool given_up;
    bool kept; /* it counts as history's memory */
} TimedLog;

/* Gives up rather than pass the limit. */
void timed_log_add(TimedLog *log, TimedSample entry, size_t byte_limit);
void timed_log_give_up(TimedLog *log);
TimedSamples *timed_log_copy(const TimedLog *log); /* NULL if it has given up */

TimedSamples *timed_samples_hold(TimedSamples *timed); /* both accept NULL */
void timed_samples_release(TimedSamples *timed);
size_t timed_samples_memory(void);
void timed_samples_keep(const TimedSamples *timed); /* both accept NULL; only one window in history has them */
void timed_samples_unkeep(const TimedSamples *timed);
size_t timed_samples_kept_memory(void);
