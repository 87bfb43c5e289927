/* vm_facts.h: what a JVM knows about itself. The caller frees the strings, which may be NULL.
 * Threads: the one that uses the Memory. It keeps no state. */
#pragma once
#include "hotspot/layout.h"

typedef struct {
    uint64_t address; /* 0 if the JVM has no such flag */
    bool value, is_default;
} BooleanFlag;

BooleanFlag vm_flag(Memory *memory, const Layout *layout, const char *name);
/* The flag by which it records its classes for a CDS archive or an AOT cache, or NULL. Not to be freed. */
const char *vm_archiving_flag(Memory *memory, const Layout *layout);
int64_t vm_heap_limit(Memory *memory, const Layout *layout); /* in bytes, or 0 */
char *vm_java_version(Memory *memory, const Layout *layout);
/* A system property that was given with -D, by whichever route. */
char *vm_property(Memory *memory, const Layout *layout, const char *name);
