/* request_counts.h: how many requests have ended, by endpoint and duration. The counts are exact. They are kept as
 * samples of EVENT_SPANS, with a frame for the class of the duration, so windows merge, cut and store them as they do
 * any others. They are never thinned. Pure functions. */
#pragma once
#include "model/tally.h"

/* The caller holds its stack. */
Sample request_counts_sample(LabelSet endpoint, uint32_t latency_class, int64_t count);

/* Starts as all zeros. */
typedef struct {
    int64_t total, by_class[LATENCY_CLASSES];
} RequestCounts;

void request_counts_add(RequestCounts *counts, const Sample *sample);
/* The duration that this share of them did not pass. It is off by less than an eighth. There must be some. */
int64_t request_counts_quantile(const RequestCounts *counts, double share);
