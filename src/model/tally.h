/* tally.h: sums of samples. A Tally grows; a SampleSet is a frozen copy of one.
 * Ownership: both hold the stacks and labels that they name. A Sample alone holds nothing. Sets are
 * reference-counted.
 * Threads: a Tally is its owner's, or under its owner's lock. Any thread may hold and read a set.
 * Memory: a row for each distinct stack, label set and event. The owner of a Tally bounds the rows. */
#pragma once
#include "config/events.h"
#include "model/label_set.h"

#include <glib.h>

typedef struct {
    StackId stack;
    LabelSet labels;
    uint8_t event;
    int64_t count, weight;
    uint32_t taken; /* the samples that these estimates come from */
    float variance; /* of the weight, by the luck of sampling */
} Sample;

typedef struct {
    size_t length;
    uint32_t keepers;    /* under history's lock */
    uint32_t exact_rows; /* as in Tally */
    Sample samples[];
} SampleSet;

/* Starts as all zeros, but for kept. */
typedef struct {
    Sample *samples;
    uint32_t *index;
    uint32_t length, capacity;
    uint32_t exact_rows; /* those that count requests, and are never thinned */
    bool kept;           /* it counts as history's memory; see stack_keep() */
} Tally;

/* Sets taken and variance, for a count and a weight that come from one sample, or under [unsampled] and [dropped]
 * from none. */
void sample_reckon_error(Sample *sample);
/* The same for a thread's stay in one place, whose count is the ticks that saw it. Only its two ends are in doubt. */
void sample_reckon_stay(Sample *sample, int64_t wall_interval);

/* The row that a sample would be added to, or NULL. */
Sample *tally_find(const Tally *tally, const Sample *sample);
uint32_t tally_add(Tally *tally, const Sample *sample); /* returns the row's position, which it keeps in a set */
void tally_add_set(Tally *tally, const SampleSet *set);
SampleSet *tally_copy(const Tally *tally);
SampleSet *tally_take(Tally *tally); /* leaves it empty */
void tally_clear(Tally *tally);
size_t tally_memory(const Tally *tally); /* without its stacks */

/* These accept NULL. */
SampleSet *sample_set_hold(SampleSet *set);
void sample_set_release(SampleSet *set);
void sample_set_replace(SampleSet **held, SampleSet *set);
void sample_set_keep(SampleSet *set); /* as stack_keep() */
void sample_set_unkeep(SampleSet *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SampleSet, sample_set_release)

/* Bytes in the frames, stacks, tallies, sets and timed samples of the process: all, and those that are kept. */
size_t samples_memory(void);
size_t samples_kept_memory(void);

/* amount * part / whole, rounded down. */
static inline int64_t share_of(int64_t amount, int64_t part, int64_t whole)
{
    __extension__ __int128 share = (__int128)amount * part / MAX(whole, 1);
    return (int64_t)MIN(share, INT64_MAX);
}

/* Weights come from another process, so no sum may overflow. */
static inline int64_t add_saturating(int64_t a, int64_t b)
{
    int64_t sum;
    return __builtin_add_overflow(a, b, &sum) ? INT64_MAX : sum;
}
