/* pprof_file.h: a saved pprof file's bytes and its message, within limits. A file may hold anything, and have no end.
 */
#pragma once
#include "pprof.pb-c.h"

#include <glib.h>

/* The bytes, unzipped if need be. */
GBytes *pprof_file_read(int fd, GError **error);
/* Free it with pprof__profile__free_unpacked and no allocator. */
Pprof__Profile *pprof_file_parse(GBytes *plain, GError **error);
