/* hotspot.h: one JVM as seen from outside.
 * Ownership: it owns the caches of methods, blobs and stubs, and borrows the memory.
 * Threads: the JVM's.
 * Memory: each cache has its own limit, which is applied before each batch. */
#pragma once
#include "hotspot/changes.h"
#include "hotspot/methods.h"
#include "hotspot/stubs.h"

typedef struct {
    Memory *memory;
    Layout layout;
    CodeHeaps heaps;
    Methods *methods;
    Blobs *blobs;
    Stubs *stubs;
    Range interpreter;
    uint64_t call_stub_return;
    uint64_t metaspace_counter; /* the address of its committed bytes as of the last collection, or 0 */
    PauseCounters pause_counters;
    uint64_t collector_names[COLLECTOR_LIMIT]; /* addresses, or 0 */
    Changes changes;
    Unloading unloading;
    int64_t batch_began_at;
    bool changes_are_known; /* they are looked for when the batch has its first stack */
    bool code_changes_fast; /* or may do so */
    /* Methods up to this one were compiled without DebugNonSafepoints. */
    int32_t last_older_compile_id;
} Hotspot;

/* The memory must outlive the result. */
Hotspot *hotspot_create(Memory *memory, const Layout *layout, GError **error);
void hotspot_destroy(Hotspot *vm);
/* Call before each batch of samples. It ends the life of all blobs, methods and frames found so far. */
void hotspot_start_batch(Hotspot *vm);
void hotspot_start_sample(Hotspot *vm, int64_t time);

static inline bool hotspot_is_older_code(const Hotspot *vm, const Blob *blob)
{
    return blob->kind == BLOB_METHOD && blob->compile_id <= vm->last_older_compile_id;
}
