/* thinning.h: makes a set of samples smaller. Each event keeps its count and its weight exactly. The caller holds
 * the results. NULL gives NULL. Pure functions. */
#pragma once

#include "model/tally.h"

/* Merges the rows whose labels differ only in their digits; see LabelType.folds_digits. */
SampleSet *sample_set_fold_labels(const SampleSet *set);
/* Keeps about that many rows. The heavy ones stay as they are. The light ones are sampled by their weight, as a longer
 * interval would have done, so every stack that is left is a real one and every sum over frames is unbiased. */
SampleSet *sample_set_thin(const SampleSet *set, size_t rows);
