/* frame_buffer.h: the writing end of the ring that is shared with the sidecar.
 * Any thread may write, from a handler too. Nothing waits: what does not fit is counted. The
 * sidecar can write to this memory, so no address is ever computed from it unchecked.
 * Memory: what the owner has claimed, until the ownership ends. */
#pragma once
#include "agent/protocol.h"

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    FrameBufferControl *control;
    uint8_t *cells;
    uint64_t capacity;
    _Atomic uint64_t head;
    int wake_fd;
} FrameBuffer;

extern FrameBuffer frame_buffer;

/* Returns the sealed memfd, which the caller closes, or -1 with errno set. */
int frame_buffer_create(uint64_t capacity);
void frame_buffer_destroy(void);
/* Gives the reader up to timeout to take what has been written. */
void frame_buffer_flush(uint64_t timeout);

/* Between samples the ring leaves the caches. Asking early lets the misses overlap. */
void frame_buffer_prefetch_sigsafe(void);
/* Returns a record with its header filled in, or NULL if there is no room. */
void *frame_buffer_reserve_sigsafe(RecordType type, size_t fixed_bytes, size_t variable_bytes);
void frame_buffer_finish_sigsafe(void *record, CellState committed_or_skipped);
/* Books the time since then as the agent's, unless it is so long that the thread must have been waiting. */
void frame_buffer_count_time_sigsafe(Source source, uint64_t since);
/* For the agent's own threads: books their CPU time since *counted, and moves that on. */
void frame_buffer_count_own_thread(Source source, uint64_t *counted);
void frame_buffer_count_drop_sigsafe(Source source, uint64_t count, uint64_t weight);
void frame_buffer_wake_reader_sigsafe(void);

static inline void source_report(Source source, uint32_t state)
{
    frame_buffer.control->sources[source].state = state;
}
