/* blobs.h: the pieces of generated code: compiled methods, stubs and adapters. Code memory is reused, so a blob is
 * checked against the JVM when it is first used after blobs_distrust(). What is returned stays valid until
 * blobs_trim(). Ownership: it owns the blobs and their sites, and borrows the code heaps. Threads: the JVM's. Memory:
 * trimming keeps at most 131,072 entries of about 80 bytes; the least recently used go first. Beside those, it caches
 * 256 KiB of compiled methods. */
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
typedef struct Site {
    uint64_t pc;
    struct Blob *blob;
    struct Site *next;     /* of that blob */
    bool exact;            /* the compiler recorded this very address, as it does for each call of Java code */
    bool measured;         /* bytes_below_frame, which the walker fills in once a thread has stopped here */
    uint8_t locking_depth; /* from 1 on: the first frame that holds a monitor, where that pins a virtual thread */
    uint32_t bytes_below_frame, depth;
    uint32_t first_change; /* in a stub: the offset of the next instruction that changes sp or fp */
    Frame *frames[];       /* innermost first */
} Site;

typedef struct Blob {
    Range range, code;
    BlobKind kind;
    bool replaced;
    uint32_t serial, checked;
    uint32_t epoch, contested_until, replaced_another_in; /* in batches */
    int64_t found_at;
    uint64_t identity, frame_bytes, frame_complete;
    const char *name;
    uint64_t saved_anchor; /* of an upcall stub: its offset in the frame */
    /* Of compiled methods and wrappers: */
    int32_t compile_id;
    uint64_t method, call_stubs, deopt_handlers[2], original_pc_offset, scopes, metadata;
    Range positions;
    Site *sites;
    uint8_t *at_frame; /* a bit for each byte of blob_body(), or NULL */
} Blob;

typedef struct Blobs Blobs;

Blobs *blobs_create(const CodeHeaps *heaps);
void blobs_destroy(Blobs *blobs);
void blobs_trim(Blobs *blobs);
void blobs_distrust(Blobs *blobs);
size_t blobs_count(const Blobs *blobs);

Blob *blobs_find(Blobs *blobs, uint64_t pc);
/* Whether it has just taken the place of other code, which a sample at that address may have meant. */
bool blobs_may_mean_replaced(const Blobs *blobs, const Blob *blob, uint64_t pc);
/* Whether that compiled method is in use at this moment, and so are the methods that it names. */
bool blobs_is_alive(const Blobs *blobs, const Blob *blob);
/* For reading that blob's instructions and debug information, until the next call. A compiled method's stay cached. */
Memory *blobs_memory_of(Blobs *blobs, const Blob *blob);
Site *blobs_known_site(Blobs *blobs, const Blob *blob, uint64_t pc); /* or NULL */
/* Takes a site for an address that has none, and its frames. */
void blobs_keep_site(Blobs *blobs, Blob *blob, uint64_t pc, Site *site);
/* At that instruction, nothing is pushed below the finished frame. */
void blobs_note_at_frame(Blobs *blobs, Blob *blob, uint64_t pc);
int32_t blobs_newest_compile_id(Blobs *blobs);

static inline bool blob_is_java(const Blob *blob)
{
    return blob->kind == BLOB_METHOD || blob->kind == BLOB_NATIVE_WRAPPER;
}

/* A compiled method's instructions are about a third of its blob. */
static inline Range blob_body(const Blob *blob)
{
    return (Range){ blob->code.begin, range_holds(blob->code, blob->call_stubs) ? blob->call_stubs : blob->code.end };
}

static inline bool blob_is_known_at_frame(const Blob *blob, uint64_t pc)
{
    uint64_t offset = pc - blob->code.begin;
    return blob->at_frame && range_holds(blob_body(blob), pc) &&
           (blob->at_frame[offset / CHAR_BIT] >> offset % CHAR_BIT & 1);
}
