/* moments.h: when each sample of a window was taken. A MomentLog grows, under its owner's lock; Moments are
 * a log frozen, which any thread may hold and read. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    MOMENT_SAMPLE,   /* with a span, its weight is spread evenly over that */
    MOMENT_TICK,     /* all threads were looked at, for wall */
    MOMENT_INTERVAL, /* from now on, the event in row has the interval in weight; 0 while it is off */
} MomentKind;

/* Times are milliseconds. */
typedef struct {
    uint32_t row : 30; /* in the window's samples */
    uint32_t kind : 2;
    uint32_t after_start, span, count;
    int64_t weight;
} Moment;

enum { MOMENT_ROW_MASK = (1 << 30) - 1 };

typedef struct {
    size_t length;
    Moment list[];
} Moments;

/* Starts as all zeros, but for kept. It has every sample or none. */
typedef struct {
    Moment *list;
    size_t length, capacity;
    bool given_up;
    bool kept; /* it counts as history's memory */
} MomentLog;

/* Gives up rather than pass the limit. */
void moment_log_add(MomentLog *log, Moment moment, size_t byte_limit);
void moment_log_give_up(MomentLog *log);
Moments *moment_log_copy(const MomentLog *log); /* NULL if it has given up */

Moments *moments_hold(Moments *moments); /* both accept NULL */
void moments_release(Moments *moments);
size_t moments_memory(void);
void moments_keep(const Moments *moments); /* both accept NULL; only one window in history has them */
void moments_unkeep(const Moments *moments);
size_t moments_kept_memory(void);
