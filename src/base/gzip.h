/* gzip.h: compresses and expands whole messages. Pure functions; the caller releases the results. */
#pragma once
#include <glib.h>

enum { GZIP_REQUEST_LIMIT = 8 << 20 }; /* no request of ours is so large */

GBytes *gzip_compress(GBytes *plain);
/* NULL if it is damaged, or past the limit. */
GBytes *gzip_expand(GBytes *compressed, size_t limit);
