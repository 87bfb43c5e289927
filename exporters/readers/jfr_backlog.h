/* jfr_backlog.h: the JDK weighs an allocation sample by what its thread has allocated since the one before. So a
 * thread's first sample can weigh all that it allocated before the recording, which may be days of work.
 * Ownership: the caller frees the result.
 * Threads: one at a time.
 * Memory: an entry for each thread. */
#pragma once

#include "exporters/readers/jfr_chunk.h"

/* For the chunk that begins a recording: makes pending the bytes that each thread had allocated, by its Java id. */
void jfr_backlog_begin(JfrChunk *chunk, GHashTable *pending);
/* Takes out of pending the threads that have a sample here. Returns their bytes, by the places of those samples. */
GHashTable *jfr_backlog_take(JfrChunk *chunk, GHashTable *pending);
