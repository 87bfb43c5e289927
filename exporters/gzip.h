#pragma once
#include <glib.h>

GBytes *gzip_compress(GBytes *plain);
GBytes *gzip_expand(GBytes *compressed); /* NULL if it is damaged, or too large to be ours */
