/* gzip.h: compresses and expands whole requests. Pure functions; the caller releases the results. */
#pragma once
#include <glib.h>

GBytes *gzip_compress(GBytes *plain);
/* NULL if it is damaged, or too large for a request of ours. */
GBytes *gzip_expand(GBytes *compressed);
