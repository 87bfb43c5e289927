/* pprof_file.h: parses the bytes of a saved pprof file, which may be damaged, or be several that were joined.
 * Ownership: the caller frees the result.
 * Threads: any; it keeps no state.
 * Memory: at most 2 GiB for a parsed message. */
#pragma once
#include "pprof.pb-c.h"

#include <glib.h>

/* Parses the profile at *offset, and moves that past it. Free it with pprof__profile__free_unpacked and no allocator.
 */
Pprof__Profile *pprof_file_parse(GBytes *plain, size_t *offset, GError **error);
