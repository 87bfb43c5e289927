/* waits.h: histograms of the lengths of waits.
 * Ownership: the names are borrowed from the samples, which must outlive the histograms.
 * Threads: one for each WaitHistograms.
 * Memory: a histogram for each class and each thread name in those samples. */
#pragma once
#include "model/tally.h"

enum { WAIT_CLASSES = 48 };

/* Waits of class n last less than 2^n nanoseconds, and at least half of that. */
typedef struct {
    int64_t counts[WAIT_CLASSES], delay;
} Waits;

typedef struct {
    GHashTable *by_class, *by_thread; /* of Waits, by names that the samples' stacks and labels hold */
} WaitHistograms;

/* The sample's labels with LABEL_WAIT_CLASS, which keeps waits of different lengths apart. The caller holds them. */
LabelSet waits_label(const Sample *sample);

WaitHistograms wait_histograms_create(void);
void wait_histograms_clear(WaitHistograms *histograms);
/* A sample without that label is left out. */
void wait_histograms_add(WaitHistograms *histograms, const Sample *sample, const char *thread);
