/* timed_samples.h: when each sample of a window was taken, with the ids that cannot be labels because no two samples
 * would add up. A TimedLog grows; TimedSamples are a frozen copy of one.
 * Ownership: TimedSamples are reference-counted. Entries name rows by position, and hold nothing.
 * Threads: a log is its owner's, or under its owner's lock. Any thread may hold and read TimedSamples.
 * Memory: a log drops all its entries when it reaches the limit that its owner names. */
#pragma once

#include "base/text.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* 0 is for one that is not known. */
typedef struct {
    uint64_t thread, virtual_thread, trace[2], span;
} SampleIds;

static inline bool sample_ids_have_trace(const SampleIds *ids) /* accepts NULL */
{
    return ids && (ids->trace[0] | ids->trace[1]);
}

typedef enum {
    TIMED_SAMPLE,
    TIMED_TICK,     /* all threads were looked at, for wall */
    TIMED_INTERVAL, /* from now on, the event in row has the interval in weight; 0 while it is off */
} TimedKind;

/* Times are milliseconds. */
typedef struct {
    uint32_t row : 30; /* in the window's samples */
    uint32_t kind : 2;
    uint32_t after_start;
    union {
        uint32_t span;  /* of wall time: its weight is spread evenly over this and one more */
        uint32_t count; /* of any other event */
    };
    uint32_t ids; /* see timed_samples_ids() */
    int64_t weight;
} TimedSample;

enum { TIMED_ROW_MASK = (1 << 30) - 1 };

typedef struct {
    size_t length, id_count;
    SampleIds *ids;
    TimedSample list[];
} TimedSamples;

/* Starts as all zeros, but for kept. It has every sample or none. */
typedef struct {
    TimedSample *list;
    size_t length, capacity;
    GArray *ids;
    GHashTable *id_positions;
    bool given_up;
    bool kept; /* it counts as history's memory */
} TimedLog;

/* Gives up rather than pass the limit. ids may be NULL. */
void timed_log_add(TimedLog *log, TimedSample entry, const SampleIds *ids, size_t byte_limit);
void timed_log_give_up(TimedLog *log);
TimedSamples *timed_log_copy(const TimedLog *log); /* NULL if it has given up */

SampleIds timed_samples_ids(const TimedSamples *timed, const TimedSample *entry);
/* NULL if it has only a thread's. */
const SampleIds *timed_samples_rare_ids(const TimedSamples *timed, const TimedSample *entry);
/* These accept NULL. */
TimedSamples *timed_samples_hold(TimedSamples *timed);
void timed_samples_release(TimedSamples *timed);
void timed_samples_keep(const TimedSamples *timed); /* as stack_keep(); only one window in history has them */
void timed_samples_unkeep(const TimedSamples *timed);

size_t timed_samples_memory(void);
size_t timed_samples_kept_memory(void);

static inline uint64_t sample_ids_hash(const SampleIds *ids)
{
    return ids ? text_hash(0, ids, sizeof *ids) : 0;
}
