/* pprof_file.h: reads a saved pprof file, which may be damaged or endless.
 * Ownership: the caller frees the results.
 * Threads: any; it keeps no state.
 * Memory: at most 256 MiB of expanded bytes, and 2 GiB for the parsed message. */
#pragma once
#include "pprof.pb-c.h"

#include <glib.h>

/* The bytes, unzipped if need be. */
GBytes *pprof_file_read(int fd, GError **error);
/* Free it with pprof__profile__free_unpacked and no allocator. */
Pprof__Profile *pprof_file_parse(GBytes *plain, GError **error);
