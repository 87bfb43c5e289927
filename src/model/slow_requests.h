/* slow_requests.h: the requests that took at least spans.slow, each with a profile of its own.
 * Ownership: a request is reference-counted, and holds its endpoint and its samples. A list holds its requests.
 * Threads: a request never changes. One thread writes a list, which never changes once it is in a shared window.
 * Memory: its owner bounds a list, by leaving the faster ones out. */
#pragma once
#include "model/tally.h"

typedef struct {
    uint64_t trace[2], span; /* as in SampleIds */
    int64_t start, duration;
    LabelSet endpoint;
    SampleSet *samples;
} SlowRequest;

/* Starts as all zeros. */
typedef struct {
    GPtrArray *list;       /* or NULL */
    size_t bytes;          /* without stacks */
    int64_t complete_from; /* every request that took at least this long is there; 0 if none were followed */
} SlowRequests;

SlowRequest *slow_request_create(const SlowRequest *model); /* takes its holds */
void slow_request_release(SlowRequest *request);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SlowRequest, slow_request_release)

void slow_requests_add(SlowRequests *requests, SlowRequest *request); /* takes its own hold */
void slow_requests_add_all(SlowRequests *requests, const SlowRequests *more);
SlowRequests slow_requests_copy(const SlowRequests *requests);
void slow_requests_drop_faster_half(SlowRequests *requests);
void slow_requests_clear(SlowRequests *requests);
void slow_requests_sort(GPtrArray *list); /* slowest first */

void slow_requests_keep(const SlowRequests *requests); /* as stack_keep() */
void slow_requests_unkeep(const SlowRequests *requests);
size_t slow_requests_kept_memory(void);   /* without stacks */
size_t slow_requests_kept_overhead(void); /* the part of that which samples_kept_memory() lacks */

static inline guint slow_requests_count(const SlowRequests *requests)
{
    return requests->list ? requests->list->len : 0;
}

static inline SlowRequest *slow_requests_at(const SlowRequests *requests, guint index)
{
    return requests->list->pdata[index];
}
