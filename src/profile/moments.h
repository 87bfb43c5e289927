/* moments.h: when each sample of a window was taken. A MomentLog grows, under its owner's lock; Moments are
 * a log frozen, which any thread may hold and read. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Times are milliseconds. A moment with a span stands for samples that are spread evenly over it. */
typedef struct {
    uint32_t row; /* in the window's samples */
    uint32_t after_start, span, count;
    int64_t weight;
} Moment;

typedef struct {
    size_t length;
    Moment list[];
} Moments;

/* Starts as all zeros. It has every sample or none. */
typedef struct {
    Moment *list;
    size_t length, capacity;
    bool given_up;
} MomentLog;

/* Gives up rather than pass the limit. */
void moment_log_add(MomentLog *log, Moment moment, size_t byte_limit);
void moment_log_give_up(MomentLog *log);
Moments *moment_log_copy(const MomentLog *log); /* NULL if it has given up */

Moments *moments_hold(Moments *moments); /* both accept NULL */
void moments_release(Moments *moments);
size_t moments_memory(void);
