#include "model/tally.h"

#include "base/text.h"
#include "model/timed_samples.h"

#include <string.h>

enum { FIRST_CAPACITY = 16, INDEX_SPREAD = 2, ROW_BYTES = sizeof(Sample) + INDEX_SPREAD * sizeof(uint32_t) };

static _Atomic size_t memory, kept_memory;

void sample_reckon_error(Sample *sample)
{
    const Frame *leaf = stack_leaf(sample->stack);
    bool unseen = leaf == frame_mark(MARK_DROPPED) || leaf == frame_mark(MARK_UNSAMPLED);
    double weight = (double)sample->weight, count = (double)MAX(sample->count, 1);
    sample->taken = !unseen;
    /* An object or a wait that stands for n was sampled with a chance of one in n, so with n = 1 it is exact. What a
     * look has seen has no count. */
    double share = unseen ? 1 / count : event_is_periodic(sample->event) || sample->count == 0 ? 1 : 1 - 1 / count;
    sample->variance = (float)(weight * weight * share);
}

void sample_reckon_stay(Sample *sample, int64_t wall_interval)
{
    sample->taken = stack_leaf(sample->stack) == frame_mark(MARK_DROPPED) ? 0 : (uint32_t)sample->count;
    sample->variance = (float)wall_interval * (float)wall_interval;
}

/* An index entry is a row's position plus one. */
static uint32_t *index_entry(const Tally *tally, const Sample *sample)
{
    uint64_t hash = hash_mix((uint64_t)sample->stack << 32 | sample->labels, sample->event);
    for (;; hash++) {
        uint32_t *entry = &tally->index[hash & (tally->capacity * INDEX_SPREAD - 1)];
        const Sample *row = *entry ? &tally->samples[*entry - 1] : NULL;
        if (!row || (row->stack == sample->stack && row->labels == sample->labels && row->event == sample->event))
            return entry;
    }
}

static void grow(Tally *tally)
{
    uint32_t added = MAX(FIRST_CAPACITY, tally->capacity);
    tally->capacity += added;
    memory += (size_t)added * ROW_BYTES;
    kept_memory += tally->kept ? (size_t)added * ROW_BYTES : 0;
    tally->samples = g_renew(Sample, tally->samples, tally->capacity);
    memset(tally->samples + tally->length, 0, (tally->capacity - tally->length) * sizeof(Sample));
    g_free(tally->index);
    tally->index = g_new0(uint32_t, (size_t)tally->capacity * INDEX_SPREAD);
    for (uint32_t i = 0; i < tally->length; i++)
        *index_entry(tally, &tally->samples[i]) = i + 1;
}

Sample *tally_find(const Tally *tally, const Sample *sample)
{
    uint32_t entry = tally->capacity ? *index_entry(tally, sample) : 0;
    return entry ? &tally->samples[entry - 1] : NULL;
}

static void for_each_stack(const Sample *samples, size_t length, void (*act)(StackId))
{
    for (size_t i = 0; i < length; i++) {
        act(samples[i].stack);
        act(samples[i].labels);
    }
}

static void hold_stack(StackId stack)
{
    stack_hold(stack);
}

uint32_t tally_add(Tally *tally, const Sample *sample)
{
    Sample *row = tally_find(tally, sample);
    if (row) {
        row->count = add_saturating(row->count, sample->count);
        row->weight = add_saturating(row->weight, sample->weight);
        row->taken = (uint32_t)MIN((uint64_t)row->taken + sample->taken, UINT32_MAX);
        row->variance += sample->variance;
        return (uint32_t)(row - tally->samples);
    }
    if (!tally->samples || tally->length == tally->capacity)
        grow(tally);
    for_each_stack(sample, 1, hold_stack);
    if (tally->kept)
        for_each_stack(sample, 1, stack_keep);
    tally->samples[tally->length++] = *sample;
    tally->exact_rows += sample->event == EVENT_SPANS;
    *index_entry(tally, sample) = tally->length;
    return tally->length - 1;
}

void tally_add_set(Tally *tally, const SampleSet *set)
{
    for (size_t i = 0; set && i < set->length; i++)
        tally_add(tally, &set->samples[i]);
}

SampleSet *tally_copy(const Tally *tally)
{
    size_t bytes = tally->length * sizeof(Sample);
    SampleSet *set = g_atomic_rc_box_alloc(sizeof *set + bytes);
    *set = (SampleSet){ .length = tally->length, .exact_rows = tally->exact_rows };
    if (bytes)
        memcpy(set->samples, tally->samples, bytes);
    for_each_stack(set->samples, set->length, hold_stack);
    memory += bytes;
    return set;
}

SampleSet *tally_take(Tally *tally)
{
    SampleSet *set = tally_copy(tally);
    tally_clear(tally);
    return set;
}

size_t tally_memory(const Tally *tally)
{
    return (size_t)tally->capacity * ROW_BYTES;
}

void tally_clear(Tally *tally)
{
    if (tally->kept) {
        for_each_stack(tally->samples, tally->length, stack_unkeep);
        kept_memory -= tally_memory(tally);
    }
    for_each_stack(tally->samples, tally->length, stack_release);
    memory -= tally_memory(tally);
    g_free(tally->samples);
    g_free(tally->index);
    *tally = (Tally){ .kept = tally->kept };
}

SampleSet *sample_set_hold(SampleSet *set)
{
    return set ? g_atomic_rc_box_acquire(set) : NULL;
}

static void clear_set(void *data)
{
    const SampleSet *set = data;
    for_each_stack(set->samples, set->length, stack_release);
    memory -= set->length * sizeof(Sample);
}

void sample_set_release(SampleSet *set)
{
    if (set)
        g_atomic_rc_box_release_full(set, clear_set);
}

void sample_set_replace(SampleSet **held, SampleSet *set)
{
    sample_set_hold(set);
    sample_set_release(*held);
    *held = set;
}

void sample_set_keep(SampleSet *set)
{
    if (!set || set->keepers++ > 0)
        return;
    for_each_stack(set->samples, set->length, stack_keep);
    kept_memory += set->length * sizeof(Sample);
}

void sample_set_unkeep(SampleSet *set)
{
    if (!set || --set->keepers > 0)
        return;
    for_each_stack(set->samples, set->length, stack_unkeep);
    kept_memory -= set->length * sizeof(Sample);
}

size_t samples_kept_memory(void)
{
    return kept_memory + timed_samples_kept_memory() + stacks_kept_memory() + frames_kept_memory();
}

size_t samples_memory(void)
{
    return memory + timed_samples_memory() + stacks_memory() + frames_memory();
}
