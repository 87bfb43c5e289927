/* coverage.h: what a profile, or the base of a comparison, really rests on. Pure functions. */
#pragma once
#include "model/profile_type.h"
#include "model/window.h"

/* Columns come in pairs of a count and a weight, which share their samples. */
enum { PAIR_LIMIT = COLUMN_LIMIT / 2 };

typedef struct {
    int64_t start, end;
    int64_t duration; /* the part of that in which the events were sampled */
    Intervals intervals;
    int64_t taken[PAIR_LIMIT]; /* the samples that the filters have kept */
    int64_t weight_taken;      /* of the first pair, without [unsampled] and [dropped] */
    bool taken_is_guessed;     /* as for a saved file that does not say */
    bool widened;              /* it is more than was asked for */
} Coverage;

/* All but what the rows add. Time in which several JVMs were sampled counts once, so that a total over it is their
 * joint rate. */
Coverage coverage_of(GPtrArray *windows, EventSet events);
/* The interval if it never changed, and else what one sample weighs on average. At least 1. */
int64_t coverage_mean_interval(const Coverage *coverage);
