/* label_area.h: turns the labels in the agent's records into label sets and ids. The JVM may have written anything.
 * Threads: one. Memory: the last labels of KNOWN_THREADS threads, since a thread's seldom change, and the last
 * names of KNOWN_NAMES virtual ones. */
#pragma once
#include "model/label_set.h"
#include "model/timed_samples.h"

enum { KNOWN_THREADS = 256, KNOWN_NAMES = 1024 };

typedef struct {
    uint8_t *area;
    size_t bytes;
    LabelSet labels;
    SampleIds ids; /* but for the thread's */
    bool is_virtual;
} KnownLabels;

typedef struct {
    uint64_t id;
    char *name;
} KnownName;

/* Starts as all zeros. */
typedef struct {
    KnownLabels known[KNOWN_THREADS];
    KnownName names[KNOWN_NAMES];
} LabelReader;

/* The result stands until the next call. What is damaged, or has a key that no row has, is left out. */
const KnownLabels *label_area_read(LabelReader *reader, uint32_t thread_key, const uint8_t *area, size_t bytes);
void label_reader_clear(LabelReader *reader);
