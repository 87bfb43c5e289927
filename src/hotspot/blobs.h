/* blobs.h: the pieces of generated code: compiled methods, stubs and adapters. Code memory is reused, so a blob is
 * checked against the JVM once in each epoch in which it is used. What is returned stays valid until blobs_trim().
 * Ownership: it owns the blobs and their sites, and borrows the code heaps.
 * Threads: the JVM's.
 * Memory: trimming keeps at most 32,768 entries; the least recently used go first. */
#pragma once
#include "hotspot/code_heap.h"
#include "model/frame.h"

typedef enum {
    BLOB_METHOD,
    BLOB_NATIVE_WRAPPER, /* of a native method, or a method handle's linker */
    BLOB_ADAPTER,        /* moves arguments on the way into a method, and has no frame */
    BLOB_DISPATCH,       /* picks the target of a virtual call, and has no frame */
    BLOB_UPCALL,         /* where native code enters Java through the foreign function API */
    BLOB_STUB,
} BlobKind;

/* What is known of one address in generated code. */
typedef struct {
    bool exact;    /* the compiler recorded this very address, as it does for each call of Java code */
    bool measured; /* bytes_below_frame, which the walker fills in once a thread has stopped here */
    uint32_t bytes_below_frame, depth;
    uint32_t first_change; /* in a stub: the offset of the next instruction that changes sp or fp */
    Frame *frames[];       /* innermost first */
} Site;

typedef struct {
    Range range, code;
    BlobKind kind;
    uint32_t epoch, contested_until;
    int64_t found_at;
    uint64_t identity, frame_bytes, frame_complete;
    char *name;
    uint64_t saved_anchor; /* of an upcall stub: its offset in the frame */
    /* Of compiled methods and wrappers: */
    int32_t compile_id;
    uint64_t method, call_stubs, deopt_handlers[2], original_pc_offset, scopes, metadata;
    Range positions;
    GHashTable *sites;
} Blob;

typedef struct Blobs Blobs;

Blobs *blobs_create(const CodeHeaps *heaps);
void blobs_destroy(Blobs *blobs);
void blobs_trim(Blobs *blobs);
size_t blobs_count(const Blobs *blobs);

Blob *blobs_find(Blobs *blobs, uint64_t pc);
/* Whether it has just taken the place of other code, which a sample may have meant. */
bool blobs_is_contested(const Blobs *blobs, const Blob *blob);
Site *blobs_known_site(Blobs *blobs, const Blob *blob, uint64_t pc); /* or NULL */
/* Takes a site for an address that has none, and its frames. */
void blobs_keep_site(Blobs *blobs, Blob *blob, uint64_t pc, Site *site);
int32_t blobs_newest_compile_id(Blobs *blobs);

static inline bool blob_is_java(const Blob *blob)
{
    return blob->kind == BLOB_METHOD || blob->kind == BLOB_NATIVE_WRAPPER;
}
