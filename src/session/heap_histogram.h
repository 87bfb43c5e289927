/* heap_histogram.h: the exact contents of a JVM's heap, by class. Taking one pauses the JVM.
 * Ownership: a histogram owns its counts, and its references point to its classes.
 * Threads: that of a request, since taking one waits for the JVM.
 * Memory: in proportion to the agent's reply, which has at most 64 MiB. */
#pragma once

#include "attach/agent_requests.h"

typedef struct {
    char *name;
    int64_t instances, bytes;
} ClassCount;

typedef struct {
    const ClassCount *from, *to;
    bool is_static;
    int64_t count;
} ReferenceCount;

/* Classes of the same name are one. The largest come first. */
typedef struct {
    GPtrArray *classes, *references;
} HeapHistogram;

HeapHistogram *heap_histogram_take(AgentRequests *agent_requests, uint64_t parts,
                                   GError **error); /* parts are HEAP_ bits */
HeapHistogram *heap_histogram_parse(GBytes *reply, uint64_t class_count);
void heap_histogram_destroy(HeapHistogram *histogram);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapHistogram, heap_histogram_destroy)
