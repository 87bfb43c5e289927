/* virtual_thread.h: what a sample needs of a virtual thread: its id, its name, and the frames that it has on the heap.
 * Threads: any, and handlers. Another thread's slot needs the table's lock. */
#pragma once
#include "agent/core/heap_reading.h"
#include "agent/core/threads.h"

enum { CHUNK_LIMIT = 24 };

/* Offsets of fields, which virtual_fields.c asks the JDK for. Each leaves room for a word in an ObjectCopy. */
typedef struct {
    _Atomic bool are_proven;
    _Atomic bool met_stale_reference;                  /* reading it through JNI would mend it */
    uint32_t id, name, continuation;                   /* in a Thread; the last is the one that a carrier runs */
    uint32_t tail;                                     /* in a Continuation */
    uint32_t parent, size, sp, bottom, argument_words; /* in a StackChunk, which has one of the last two */
    uint32_t own_continuation;                         /* in a VirtualThread */
    uint32_t task, task_thread;                        /* from a Continuation back to its thread, or 0 */
    uint32_t value, coder;                             /* in a String */
    uint32_t elements;                                 /* in an array of bytes */
} VirtualFields;

extern VirtualFields virtual_fields;

typedef struct {
    HeapMoment moment; /* from before any of this was read */
    uint64_t id;       /* or 0 */
    char name[THREAD_NAME_LIMIT];
    bool heap_moved;
    uint32_t chunk_count, frozen_bytes; /* the second with the headers */
    struct {
        uintptr_t address;
        ChunkHeader header;
    } chunks[CHUNK_LIMIT];
} VirtualThread;

/* Returns whether that thread, which has Java frames, runs a virtual one. */
bool virtual_thread_find_sigsafe(const ThreadSlot *slot, VirtualThread *thread);
bool virtual_thread_read_name_sigsafe(Reference string, char name[THREAD_NAME_LIMIT]);
void virtual_thread_find_chunks_sigsafe(VirtualThread *thread, Reference continuation);
/* Writes frozen_bytes. Returns false if they do not hold. */
bool virtual_thread_copy_chunks_sigsafe(const VirtualThread *thread, uint8_t *to);
