#include "profile/tally.h"

#include "base/text.h"
#include "profile/moments.h"

#include <string.h>

enum { FIRST_CAPACITY = 16, INDEX_SPREAD = 2, ROW_BYTES = sizeof(Sample) + INDEX_SPREAD * sizeof(uint32_t) };

static _Atomic size_t memory;

/* An index entry is a row's position plus one. */
static uint32_t *index_entry(const Tally *tally, const Sample *sample)
{
    uint64_t hash = hash_mix((uint64_t)sample->stack << 32 | sample->thread, sample->event * 256U + sample->state);
    for (;; hash++) {
        uint32_t *entry = &tally->index[hash & (tally->capacity * INDEX_SPREAD - 1)];
        const Sample *row = *entry ? &tally->samples[*entry - 1] : NULL;
        if (!row || (row->stack == sample->stack && row->thread == sample->thread && row->event == sample->event &&
                     row->state == sample->state))
            return entry;
    }
}

static void grow(Tally *tally)
{
    uint32_t added = MAX(FIRST_CAPACITY, tally->capacity);
    tally->capacity += added;
    memory += (size_t)added * ROW_BYTES;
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

static void hold_stacks(const Sample *samples, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        stack_hold(samples[i].stack);
        stack_hold(samples[i].thread);
    }
}

static void release_stacks(const Sample *samples, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        stack_release(samples[i].stack);
        stack_release(samples[i].thread);
    }
}

uint32_t tally_add(Tally *tally, const Sample *sample)
{
    Sample *row = tally_find(tally, sample);
    if (row) {
        row->count = add_saturating(row->count, sample->count);
        row->weight = add_saturating(row->weight, sample->weight);
        return (uint32_t)(row - tally->samples);
    }
    if (!tally->samples || tally->length == tally->capacity)
        grow(tally);
    hold_stacks(sample, 1);
    tally->samples[tally->length++] = *sample;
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
    set->length = tally->length;
    if (bytes)
        memcpy(set->samples, tally->samples, bytes);
    hold_stacks(set->samples, set->length);
    memory += bytes;
    return set;
}

SampleSet *tally_take(Tally *tally)
{
    SampleSet *set = tally_copy(tally);
    tally_clear(tally);
    return set;
}

void tally_clear(Tally *tally)
{
    release_stacks(tally->samples, tally->length);
    memory -= (size_t)tally->capacity * ROW_BYTES;
    g_free(tally->samples);
    g_free(tally->index);
    *tally = (Tally){ 0 };
}

SampleSet *sample_set_hold(SampleSet *set)
{
    return set ? g_atomic_rc_box_acquire(set) : NULL;
}

static void clear_set(void *data)
{
    const SampleSet *set = data;
    release_stacks(set->samples, set->length);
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

size_t samples_memory(void)
{
    return memory + moments_memory() + stacks_memory() + frames_memory();
}
