/* labels.h: what a sample can say of itself beside its stack, as one table. Filters, options, pprof and OTLP are made
 * from it. Threads: any; it never changes. */
#pragma once
#include "config/events.h"

/* A label is the position of its row. Only those that code treats in a way of their own need a name here. */
typedef enum {
    LABEL_THREAD_NAME,
    LABEL_THREAD_STATE,
    LABEL_WAIT_CLASS,
    LABEL_ENDPOINT,
    LABEL_LOCK_CLASS,
    LABEL_LOCK_HOLDER,
    LABEL_DEADLOCK,
    LABEL_WAIT_HOLDER,
    LABEL_CAUSE,
    LABEL_COLLECTOR,
    LABEL_CALLER,
    LABEL_LIMIT = 12,
    NO_LABEL = LABEL_LIMIT
} Label;

typedef struct {
    const char *key;           /* in pprof, OTLP and stored windows */
    const char *filter, *help; /* the parameter and option that keep samples by it, or NULL */
    const char *const *values; /* all that it can have, ending with NULL; or NULL for any text */
    EventSet events;           /* those that have it; 0 for all */
    bool folds_digits;         /* pool-1 becomes pool-N in totals, in old windows, and in reports unless they ask */
    unsigned pushed_values;    /* if not 0, a JVM's values after so many are pushed as [other] */
    bool is_internal;          /* it keeps samples apart, but only a profile with times has it */
} LabelType;

extern const LabelType label_types[LABEL_LIMIT]; /* the last rows are empty */

Label label_find(const char *key); /* or NO_LABEL */

/* The values of LABEL_THREAD_STATE, by their positions. */
typedef enum { THREAD_RUNNABLE, THREAD_NATIVE, THREAD_BLOCKED, THREAD_WAITING, THREAD_PINNED } ThreadState;
