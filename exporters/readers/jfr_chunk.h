/* jfr_chunk.h: finds the values in one chunk of a flight recording, by the chunk's own description of its types.
 * Nothing is trusted. What is missing or damaged reads as null, 0 or "", and damage is remembered.
 * Ownership: a chunk and its values point into the bytes, which must outlive them.
 * Threads: one at a time.
 * Memory: 65,536 types and fields, and an index of up to 16 million constants. The work is in proportion to the bytes.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct JfrChunk JfrChunk;
typedef struct JfrClass JfrClass;

typedef struct {
    const JfrClass *class; /* NULL for null */
    const uint8_t *at;     /* the same for each use of one constant */
} JfrValue;

typedef struct {
    size_t bytes;
    int64_t unix_start, duration, start_ticks, ticks_a_second;
} JfrHeader;

/* The chunk at the start of those bytes. */
JfrChunk *jfr_chunk_open(const uint8_t *bytes, size_t length, GError **error);
void jfr_chunk_close(JfrChunk *chunk);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JfrChunk, jfr_chunk_close)
/* Fails if anything that has been read so far was damaged. */
bool jfr_chunk_check(const JfrChunk *chunk, GError **error);

const JfrHeader *jfr_header(const JfrChunk *chunk);
const JfrClass *jfr_class_named(const JfrChunk *chunk, const char *name); /* or NULL */
const JfrClass *jfr_class_with_id(const JfrChunk *chunk, int64_t id);     /* or NULL */
bool jfr_class_is(const JfrClass *class, const char *name);               /* accepts NULL */

/* *offset starts as 0. Returns false at the end. */
bool jfr_next_event(JfrChunk *chunk, size_t *offset, JfrValue *event);
JfrValue jfr_field(JfrChunk *chunk, JfrValue owner, const char *name);
int64_t jfr_number(JfrChunk *chunk, JfrValue owner, const char *name);
int64_t jfr_nanoseconds(JfrChunk *chunk, JfrValue owner, const char *name); /* of a span in ticks; never negative */
/* Of a string, or of a constant that has only a string, such as a symbol. The caller frees it. */
char *jfr_text(JfrChunk *chunk, JfrValue owner, const char *name);
/* Returns the length of an array whose elements are no constants. */
size_t jfr_first_element(JfrChunk *chunk, JfrValue owner, const char *name, JfrValue *element);
void jfr_next_element(JfrChunk *chunk, JfrValue *element);
