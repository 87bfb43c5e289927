#include "findings/stretch.h"

#include "base/clock.h"
#include "model/own_code.h"

#define LEAST_EXCESS_SECONDS 10.0

enum { STRETCH_LIMIT = 3, KEY_LIMIT = 4096 };

const char *key_of_code(const Sample *sample)
{
    return stack_leaf(stack_to_code(sample->stack))->name;
}

const char *key_of_leaf(const Sample *sample)
{
    return stack_leaf(sample->stack)->name;
}

const char *key_of_endpoint(const Sample *sample)
{
    return label_set_get(sample->labels, LABEL_ENDPOINT);
}

bool stretch_find(const Examination *examination, Event event, const double *amounts, double threshold, Stretch *found)
{
    Stretch run = { 0 };
    double sum = 0, most = LEAST_EXCESS_SECONDS * threshold;
    bool is_found = false;
    for (guint i = 0; i < examination->windows->len; i++) {
        const Window *window = examined_window(examination, i);
        if (sum <= run.seconds * threshold) {
            run = (Stretch){ .first = i, .from = window->start };
            sum = 0;
        }
        sum += amounts[i];
        run.seconds += in_seconds(event == NO_EVENT ? window->end - window->start : window->sampled[event]);
        if (run.seconds > 0 && sum - run.seconds * threshold > most) {
            most = sum - run.seconds * threshold;
            *found = (Stretch){ NULL, run.first, i, run.from, window->end, run.seconds, sum / run.seconds };
            is_found = true;
        }
    }
    return is_found;
}

static int compare_amounts(const void *left, const void *right)
{
    const Stretch *a = left, *b = right;
    return (a->rate * a->seconds < b->rate * b->seconds) - (a->rate * a->seconds > b->rate * b->seconds);
}

GArray *stretches_by_key(const Examination *examination, Event event, KeyOf *key_of, double threshold)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    for (guint w = 0; w < examination->windows->len; w++) {
        const SampleSet *set = examined_window(examination, w)->samples;
        for (size_t i = 0; set && i < set->length; i++) {
            const char *key = set->samples[i].event == event ? key_of(&set->samples[i]) : NULL;
            double *amounts = key ? g_hash_table_lookup(by_key, key) : NULL;
            if (key && !amounts && g_hash_table_size(by_key) < KEY_LIMIT)
                g_hash_table_insert(by_key, (void *)(uintptr_t)key,
                                    amounts = g_new0(double, examination->windows->len));
            if (amounts)
                amounts[w] += (double)set->samples[i].weight;
        }
    }
    GArray *stretches = g_array_new(FALSE, FALSE, sizeof(Stretch));
    GHashTableIter each;
    g_hash_table_iter_init(&each, by_key);
    for (void *key, *amounts; g_hash_table_iter_next(&each, &key, &amounts);) {
        Stretch stretch;
        if (!stretch_find(examination, event, amounts, threshold, &stretch))
            continue;
        stretch.key = key;
        g_array_append_val(stretches, stretch);
    }
    g_array_sort(stretches, compare_amounts);
    return g_array_set_size(stretches, MIN(stretches->len, STRETCH_LIMIT));
}

Leader stretch_leader(const Examination *examination, const Stretch *stretch, EventSet events, KeyOf *key_of,
                      KeyOf *group_of)
{
    g_autoptr(GHashTable) groups = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    Leader best = { 0 };
    double all = 0;
    for (guint w = stretch->first; w <= stretch->last; w++) {
        const SampleSet *set = examined_window(examination, w)->samples;
        for (size_t i = 0; set && i < set->length; i++) {
            const Sample *sample = &set->samples[i];
            bool counts = events_hold(events, sample->event) && (!key_of || key_of(sample) == stretch->key);
            const char *name = counts ? group_of(sample) : NULL;
            all += counts ? (double)sample->weight : 0;
            if (!name)
                continue;
            Leader *group = g_hash_table_lookup(groups, name);
            if (!group)
                g_hash_table_insert(groups, (void *)(uintptr_t)name,
                                    group = g_memdup2(&(Leader){ sample }, sizeof *group));
            group->sample = sample->weight > group->sample->weight ? sample : group->sample;
            group->share += (double)sample->weight;
            best = group->share > best.share ? *group : best;
        }
    }
    return (Leader){ best.sample, best.share / MAX(all, 1) };
}
