/* gzip.h: compresses and expands whole messages. Pure functions; the caller releases the results. */
#pragma once
#include <glib.h>
#define ZLIB_CONST
#include <zlib.h>

enum { GZIP_REQUEST_LIMIT = 8 << 20 }; /* no request of ours is so large */

/* For a stream of the caller's own, which it must end. */
void gzip_start_compressing(z_stream *stream, int level);
void gzip_start_expanding(z_stream *stream);

GBytes *gzip_compress(GBytes *plain);
/* NULL if it is damaged, or past the limit. */
GBytes *gzip_expand(GBytes *compressed, size_t limit);
