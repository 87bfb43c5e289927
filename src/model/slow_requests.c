#include "model/slow_requests.h"

/* With the heads of its two blocks, and its place in a list. */
enum { REQUEST_BYTES = sizeof(SlowRequest) + sizeof(SampleSet) + 104 };

static _Atomic size_t kept_memory, kept_count;

SlowRequest *slow_request_create(const SlowRequest *model)
{
    SlowRequest *request = g_atomic_rc_box_new(SlowRequest);
    *request = *model;
    return request;
}

static void clear_request(void *data)
{
    SlowRequest *request = data;
    stack_release(request->endpoint);
    sample_set_release(request->samples);
}

static void release_element(void *request)
{
    g_atomic_rc_box_release_full(request, clear_request);
}

void slow_request_release(SlowRequest *request)
{
    release_element(request);
}

static size_t bytes_of(const SlowRequest *request)
{
    return REQUEST_BYTES + request->samples->length * sizeof(Sample);
}

void slow_requests_add(SlowRequests *requests, SlowRequest *request)
{
    requests->list = requests->list ? requests->list : g_ptr_array_new_with_free_func(release_element);
    g_ptr_array_add(requests->list, g_atomic_rc_box_acquire(request));
    requests->bytes += bytes_of(request);
}

void slow_requests_add_all(SlowRequests *requests, const SlowRequests *more)
{
    for (guint i = 0; i < slow_requests_count(more); i++)
        slow_requests_add(requests, slow_requests_at(more, i));
    requests->complete_from = MAX(requests->complete_from, more->complete_from);
}

SlowRequests slow_requests_copy(const SlowRequests *requests)
{
    SlowRequests copy = { 0 };
    slow_requests_add_all(&copy, requests);
    return copy;
}

static int compare_durations(const void *left, const void *right)
{
    const SlowRequest *a = *(const SlowRequest *const *)left, *b = *(const SlowRequest *const *)right;
    return (a->duration < b->duration) - (a->duration > b->duration);
}

void slow_requests_sort(GPtrArray *list)
{
    g_ptr_array_sort(list, compare_durations);
}

void slow_requests_drop_faster_half(SlowRequests *requests)
{
    guint count = slow_requests_count(requests);
    if (count == 0)
        return;
    slow_requests_sort(requests->list);
    requests->complete_from = MAX(requests->complete_from, slow_requests_at(requests, count / 2)->duration + 1);
    for (guint i = count / 2; i < count; i++)
        requests->bytes -= bytes_of(slow_requests_at(requests, i));
    g_ptr_array_set_size(requests->list, (gint)(count / 2));
}

void slow_requests_clear(SlowRequests *requests)
{
    g_clear_pointer(&requests->list, g_ptr_array_unref);
    *requests = (SlowRequests){ 0 };
}

void slow_requests_keep(const SlowRequests *requests)
{
    for (guint i = 0; i < slow_requests_count(requests); i++)
        sample_set_keep(slow_requests_at(requests, i)->samples);
    kept_memory += requests->bytes;
    kept_count += slow_requests_count(requests);
}

void slow_requests_unkeep(const SlowRequests *requests)
{
    for (guint i = 0; i < slow_requests_count(requests); i++)
        sample_set_unkeep(slow_requests_at(requests, i)->samples);
    kept_memory -= requests->bytes;
    kept_count -= slow_requests_count(requests);
}

size_t slow_requests_kept_memory(void)
{
    return kept_memory;
}

size_t slow_requests_kept_overhead(void)
{
    return kept_count * REQUEST_BYTES;
}
