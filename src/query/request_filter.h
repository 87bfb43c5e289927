/* request_filter.h: keeps the samples of some requests. A slow request has a profile of its own. Any other has the
 * ordinary samples that carry its ids, for as long as history keeps their times.
 * Threads: any; it keeps no state. Memory: in proportion to the windows. */
#pragma once
#include "model/profile.h"

typedef struct {
    bool given;
    int64_t from, to;
} Period;

/* What is 0 is not asked for. */
typedef struct {
    uint64_t trace[2], span;
    int64_t slower_than;
} RequestFilter;

bool request_filter_parse(RequestFilter *filter, const GArray *parameters, GError **error);
/* Those that ended in the period, slowest first. The windows hold them. */
GPtrArray *request_filter_list(const RequestFilter *filter, const GPtrArray *windows, Period period);
/* A window list that has only their samples. With ids, it covers only their time, and is empty if nothing has them. */
GPtrArray *request_filter_apply(const RequestFilter *filter, const GPtrArray *windows, Period period);
/* Adds comments on which requests those are. */
void request_filter_explain(const RequestFilter *filter, const GPtrArray *windows, Period period, Profile *profile);
/* The duration from which the windows list every request, or 0 if they have followed none. */
int64_t request_filter_complete_from(const GPtrArray *windows);

static inline bool request_filter_has_ids(const RequestFilter *filter)
{
    return filter->trace[0] | filter->trace[1] | filter->span;
}

static inline bool request_filter_is_given(const RequestFilter *filter)
{
    return request_filter_has_ids(filter) || filter->slower_than;
}
