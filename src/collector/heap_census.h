/* heap_census.h: the exact contents of a JVM's heap, by class. Taking one pauses the JVM. */
#pragma once

#include "attach/errands.h"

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
} HeapCensus;

HeapCensus *heap_census_take(Errands *errands, uint64_t wishes, GError **error); /* wishes are HEAP_ bits */
HeapCensus *heap_census_parse(GBytes *reply, uint64_t class_count);
void heap_census_destroy(HeapCensus *census);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeapCensus, heap_census_destroy)
