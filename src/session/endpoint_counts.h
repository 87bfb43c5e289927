/* endpoint_counts.h: reads the agent's counts of requests, and adds what is new to a recording.
 * Threads: the JVM's. Memory: the last counts of ENDPOINT_LIMIT endpoints, at 1 KiB each. */
#pragma once
#include "hotspot/memory.h"
#include "store/recording.h"

/* Starts as all zeros. */
typedef struct {
    GPtrArray *known;
    int64_t read_at;
} EndpointCounts;

/* The requests since the last read are taken to have ended halfway between. */
void endpoint_counts_read(EndpointCounts *counts, Memory *memory, const FrameBufferControl *control, int64_t now,
                          Recording *recording);
void endpoint_counts_clear(EndpointCounts *counts);
