#include "store/stack_count.h"

#include <limits.h>

static GArray *seen_create(void)
{
    return g_array_new(FALSE, TRUE, 1);
}

static bool is_new(GArray *seen, StackId node)
{
    if (node / CHAR_BIT >= seen->len)
        g_array_set_size(seen, node / CHAR_BIT + 1);
    uint8_t *bits = &g_array_index(seen, uint8_t, node / CHAR_BIT), before = *bits;
    *bits |= (uint8_t)(1U << node % CHAR_BIT);
    return *bits != before;
}

static size_t count_set(GArray *seen, const SampleSet *set)
{
    size_t count = 0;
    for (size_t i = 0; set && i < set->length; i++)
        for (StackId node = set->samples[i].stack; node != NO_STACK && is_new(seen, node); node = stack_caller(node))
            count++;
    return count;
}

static size_t count_requests(GArray *seen, const SlowRequests *requests)
{
    size_t count = 0;
    for (guint i = 0; i < slow_requests_count(requests); i++)
        count += count_set(seen, slow_requests_at(requests, i)->samples);
    return count;
}

size_t sample_set_count_nodes(const SampleSet *set)
{
    g_autoptr(GArray) seen = seen_create();
    return count_set(seen, set);
}

size_t slow_requests_count_nodes(const SlowRequests *requests)
{
    g_autoptr(GArray) seen = seen_create();
    return count_requests(seen, requests);
}

size_t window_count_nodes(const Window *window)
{
    g_autoptr(GArray) seen = seen_create();
    size_t count = count_set(seen, window->samples);
    for (Event kind = 0; kind < EVENT_LIMIT; kind++)
        count += count_set(seen, window->snapshots[kind]);
    return count + count_requests(seen, &window->slow);
}
