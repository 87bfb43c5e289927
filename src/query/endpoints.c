#include "query/endpoints.h"

#include <string.h>

static void add_sample(EndpointSum *sum, const Sample *sample)
{
    Estimate *estimate = sample->event == EVENT_CPU     ? &sum->cpu
                         : sample->event == EVENT_WALL  ? &sum->wall
                         : sample->event == EVENT_ALLOC ? &sum->alloc
                         : event_is_wait(sample->event) ? &sum->lock
                                                        : NULL;
    if (estimate)
        estimate_add(estimate, &(Estimate){ sample->weight, .variance = sample->variance });
    else if (sample->event == EVENT_SPANS)
        request_counts_add(&sum->requests, sample);
}

static int compare_sums(const void *left, const void *right)
{
    const EndpointSum *a = *(const EndpointSum *const *)left, *b = *(const EndpointSum *const *)right;
    return a->cpu.value != b->cpu.value ? (a->cpu.value < b->cpu.value ? 1 : -1) : strcmp(a->name, b->name);
}

GPtrArray *endpoints_sum(const GPtrArray *windows, char *const *filter, Allowance *allowance)
{
    GPtrArray *sums = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new(NULL, NULL);
    for (guint w = 0; w < windows->len; w++) {
        const SampleSet *set = ((const Window *)windows->pdata[w])->samples;
        for (size_t i = 0; set && i < set->length; i++) {
            const char *name = label_set_get(set->samples[i].labels, LABEL_ENDPOINT);
            void *sum = NULL;
            if (*name && !g_hash_table_lookup_extended(by_name, name, NULL, &sum)) {
                if (text_passes_filter(filter, name) && allowance_take(allowance, sizeof(EndpointSum)))
                    g_ptr_array_add(sums, sum = g_memdup2(&(EndpointSum){ name }, sizeof(EndpointSum)));
                g_hash_table_insert(by_name, (void *)(uintptr_t)name, sum);
            }
            if (sum)
                add_sample(sum, &set->samples[i]);
        }
    }
    g_ptr_array_sort(sums, compare_sums);
    return sums;
}
