/* objects.h: how a JVM lays out its objects, and refers to them.
 * Threads: the JVM's. It keeps no state. */
#pragma once
#include "hotspot/hotspot.h"

/* All zeros if its collector is not understood. */
HeapLayout objects_heap_layout(Hotspot *vm);

uint32_t objects_frozen_lock_count(Hotspot *vm); /* as MonitorLayout.frozen_count */

typedef struct {
    uint64_t base;
    uint32_t shift;
    bool is_narrow, is_compact; /* with the second, the class is in the first word */
} ClassEncoding;

ClassEncoding objects_class_encoding(Hotspot *vm);
/* The signature of the class of an object that begins with these words, which the caller frees, and the object's size.
 * NULL if they are not an object's. */
char *objects_read_header(Hotspot *vm, ClassEncoding encoding, const uint64_t header[OBJECT_HEADER_WORDS],
                          int64_t *bytes);
