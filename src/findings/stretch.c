#include "findings/stretch.h"

#include "base/clock.h"
#include "model/estimate.h"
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

static int compare_shares(const void *left, const void *right)
{
    const Leader *a = left, *b = right;
    return (a->share < b->share) - (a->share > b->share);
}

static void add_to_group(GArray *leaders, GHashTable *positions, const char *name, const Sample *sample)
{
    guint position = GPOINTER_TO_UINT(g_hash_table_lookup(positions, name));
    if (position == 0) {
        position = g_array_append_vals(leaders, &(Leader){ sample }, 1)->len;
        g_hash_table_insert(positions, (void *)(uintptr_t)name, GUINT_TO_POINTER(position));
    }
    Leader *group = &g_array_index(leaders, Leader, position - 1);
    group->sample = sample->weight > group->sample->weight ? sample : group->sample;
    group->share += (double)sample->weight;
    group->variance += sample->variance;
}

GArray *stretch_leaders(const Examination *examination, const Stretch *stretch, EventSet events, KeyOf *key_of,
                        KeyOf *group_of)
{
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    GArray *leaders = g_array_new(FALSE, FALSE, sizeof(Leader));
    double all = 0, all_variance = 0;
    for (guint w = stretch->first; w <= stretch->last; w++) {
        const SampleSet *set = examined_window(examination, w)->samples;
        for (size_t i = 0; set && i < set->length; i++) {
            const Sample *sample = &set->samples[i];
            if (!events_hold(events, sample->event) || (key_of && key_of(sample) != stretch->key))
                continue;
            const char *name = group_of(sample);
            all += (double)sample->weight;
            all_variance += sample->variance;
            if (name)
                add_to_group(leaders, positions, name, sample);
        }
    }
    for (guint i = 0; i < leaders->len; i++) {
        Leader *leader = &g_array_index(leaders, Leader, i);
        leader->share /= MAX(all, 1);
        leader->margin = estimate_share_error(leader->share, leader->variance, all_variance) / MAX(all, 1);
    }
    g_array_sort(leaders, compare_shares);
    return leaders;
}

Leader stretch_leader(const Examination *examination, const Stretch *stretch, EventSet events, KeyOf *key_of,
                      KeyOf *group_of)
{
    g_autoptr(GArray) leaders = stretch_leaders(examination, stretch, events, key_of, group_of);
    return leaders->len > 0 ? g_array_index(leaders, Leader, 0) : (Leader){ 0 };
}
