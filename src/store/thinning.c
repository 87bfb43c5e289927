#include "store/thinning.h"

#include "config/events.h"

#include <stdlib.h>

/* So that a rare event is not lost beside a common one. */
enum { FEWEST_ROWS_OF_AN_EVENT = 8 };

SampleSet *sample_set_fold_labels(const SampleSet *set)
{
    if (!set)
        return NULL;
    Tally folded = { 0 };
    for (size_t i = 0; i < set->length; i++) {
        Sample sample = set->samples[i];
        sample.labels = label_set_folded(sample.labels);
        tally_add(&folded, &sample);
        stack_release(sample.labels);
    }
    return tally_take(&folded);
}

static int compare_by_event_and_weight(const void *left, const void *right)
{
    const Sample *a = left, *b = right;
    return a->event != b->event ? a->event - b->event : (a->weight < b->weight) - (a->weight > b->weight);
}

/* Neighbours then tend to share their thread and their callers, which narrows the error of those sums. */
static int compare_by_place(const void *left, const void *right)
{
    const Sample *a = left, *b = right;
    return a->labels != b->labels ? (a->labels > b->labels) - (a->labels < b->labels)
                                  : (a->stack > b->stack) - (a->stack < b->stack);
}

/* Picks the rows on which evenly spaced points of the summed weight fall, and shares the totals among them. */
static void add_light_rows(Tally *thin, Sample *rows, size_t length, int64_t weight, int64_t picks)
{
    qsort(rows, length, sizeof *rows, compare_by_place);
    double spacing = (double)weight / (double)picks, next = g_random_double() * spacing, passed = 0, density = 0;
    int64_t count = 0, picked = 0, taken = 0;
    double variance = 0;
    for (size_t i = 0; i < length; i++) {
        count = add_saturating(count, rows[i].count);
        taken += rows[i].taken;
        variance += rows[i].variance;
        passed += (double)rows[i].weight;
        if (passed <= next && (picked > 0 || i + 1 < length))
            continue;
        next += spacing;
        rows[picked++] = rows[i];
        density += (double)MAX(rows[i].count, 1) / (double)MAX(rows[i].weight, 1);
    }
    for (int64_t i = 0; i < picked; i++) {
        double own = (double)MAX(rows[i].count, 1) / (double)MAX(rows[i].weight, 1);
        rows[i].count = i + 1 == picked || own >= density ? count : (int64_t)((double)count * own / density + 0.5);
        rows[i].weight = share_of(weight, i + 1, picked) - share_of(weight, i, picked);
        rows[i].taken = (uint32_t)MIN(share_of(taken, i + 1, picked) - share_of(taken, i, picked), UINT32_MAX);
        /* Being picked is one more piece of luck. */
        rows[i].variance = (float)(variance / (double)picked + (double)rows[i].weight * (double)rows[i].weight);
        count -= rows[i].count;
        density -= own;
        tally_add(thin, &rows[i]);
    }
}

/* The rows come heaviest first. */
static void add_event(Tally *thin, Sample *rows, size_t length, size_t kept)
{
    int64_t weight = 0;
    for (size_t i = 0; i < length; i++)
        weight = add_saturating(weight, rows[i].weight);
    for (; length > 0 && (length <= kept || (kept > 1 && rows->weight > weight / (int64_t)kept)); length--, kept--) {
        weight -= MIN(rows->weight, weight);
        tally_add(thin, rows++);
    }
    if (length > 0)
        add_light_rows(thin, rows, length, weight, (int64_t)kept);
}

SampleSet *sample_set_thin(const SampleSet *set, size_t rows)
{
    if (!set)
        return NULL;
    Tally thin = { 0 };
    g_autofree Sample *sorted = g_memdup2(set->samples, set->length * sizeof(Sample));
    if (!sorted)
        return tally_take(&thin);
    qsort(sorted, set->length, sizeof *sorted, compare_by_event_and_weight);
    for (size_t first = 0, end = 0; first < set->length; first = end) {
        while (end < set->length && sorted[end].event == sorted[first].event)
            end++;
        size_t kept = sorted[first].event == EVENT_SPANS ? end - first : (end - first) * rows / set->length;
        add_event(&thin, sorted + first, end - first, MAX(kept, FEWEST_ROWS_OF_AN_EVENT));
    }
    return tally_take(&thin);
}
