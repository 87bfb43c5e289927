/* endpoints.h: sums up each endpoint's requests and samples.
 * Ownership: the names belong to the windows.
 * Threads: any; it keeps no state. Memory: 2 KiB for each endpoint, from the allowance. */
#pragma once
#include "base/allowance.h"
#include "model/estimate.h"
#include "model/request_counts.h"
#include "model/window.h"

typedef struct {
    const char *name;
    RequestCounts requests;
    Estimate cpu, wall, lock, alloc;
} EndpointSum;

/* An array that owns them, with the most CPU time first. The filter is as for text_passes_filter(). */
GPtrArray *endpoints_sum(const GPtrArray *windows, char *const *filter, Allowance *allowance);
