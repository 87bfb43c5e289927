/* ring.h: the reading side of the frame buffer. The JVM may write anything there at any time.
 * Ownership: a Ring owns its mapping. A Record points into that, and is valid only during its callback.
 * Threads: the JVM's.
 * Memory: the frame buffer, whose size is fixed at the attach. */
#pragma once
#include "agent/protocol.h"

#include <glib.h>
#include <stdbool.h>

typedef struct {
    FrameBufferControl *control;
    uint8_t *cells;
    uint64_t capacity, tail;
} Ring;

/* Its bounds are checked and will not change, though the bytes behind the pointers may. */
typedef struct {
    RecordHeader header;
    const uint8_t *fixed, *variable;
} Record;

/* Returns false to leave that record, and all later ones, for the next drain. */
typedef bool RecordReader(const Record *record, void *context);

bool ring_map(Ring *ring, int fd, GError **error);
void ring_unmap(Ring *ring);
/* Returns false if the ring is damaged. */
bool ring_drain(Ring *ring, RecordReader *read, void *context);
/* Shows the records of that type that the next drain will find, and leaves them there. */
void ring_peek(const Ring *ring, RecordType type, RecordReader *read, void *context);
/* Lets an exiting JVM go once its last records have been read. Returns whether it is still waiting. */
bool ring_answer_flush(Ring *ring);
/* Copies the fixed part. What a damaged record lacks becomes zero. */
void record_copy_fixed(const Record *record, void *to, size_t bytes);
