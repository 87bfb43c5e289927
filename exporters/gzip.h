#pragma once
#include <glib.h>

GBytes *gzip_compress(GBytes *plain);
/* NULL if it is damaged, or too large: for a request of ours, or for that limit. */
GBytes *gzip_expand(GBytes *compressed);
GBytes *gzip_expand_up_to(GBytes *compressed, size_t limit);
