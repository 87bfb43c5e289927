/* body.h: a report's bytes while they are written. A large one is compressed as it grows, so that it never exists
 * whole, and is expanded piece by piece as it is sent.
 * Ownership: it borrows the allowance. A Content is a reference that its receiver releases.
 * Threads: one at a time for each Body or ContentReader.
 * Memory: about 1 MiB of text, and the compressed bytes, which the allowance and the room bound. */
#pragma once
#include "base/allowance.h"

#include <glib.h>

/* Text shares no callers between stacks, so it can be far larger than the profile. */
enum { TEXT_LIMIT = 32 << 20 };

typedef struct {
    GBytes *bytes;
    size_t expanded_size; /* not 0 if the bytes are gzip that stands for so many others */
} Content;

typedef struct {
    GString *text; /* append here, and call body_has_room() now and then */
    size_t limit;  /* of all that is appended; TEXT_LIMIT at first */
    Allowance *allowance;
    size_t room; /* for the content; SIZE_MAX at first */
    /* Private: */
    struct z_stream_s *stream;
    GByteArray *packed;
    size_t packed_bytes, taken;
    bool stays_packed;
} Body;

Body *body_create(Allowance *allowance);
void body_destroy(Body *body);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Body, body_destroy)

/* For a format that is itself a gzip file. Call it first. */
void body_make_gzip(Body *body);
/* False once the limit, the room or the allowance is passed. It may empty the text. */
bool body_has_room(Body *body);
bool body_append(Body *body, const void *bytes, size_t length); /* with body_has_room() */
bool body_is_past_limit(const Body *body);
/* The bytes are NULL if it has no room. The caller holds them. */
Content body_finish(Body *body);

GBytes *content_expand(Content content); /* the caller holds the result */

/* Expands a content as it is read. */
typedef struct ContentReader ContentReader;
ContentReader *content_reader_create(Content content);                        /* holds the bytes */
size_t content_reader_read(ContentReader *reader, void *buffer, size_t size); /* 0 at the end */
void content_reader_destroy(ContentReader *reader);
