/* saved_bytes.h: reads the bytes of a saved profile, which may be zipped, damaged or endless.
 * Ownership: the caller frees the result.
 * Threads: any; it keeps no state.
 * Memory: at most 1 GiB for a flight recording, and 256 MiB for anything else. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define NO_PROFILE "it is not a pprof file, a flight recording or collapsed stacks"
#define NO_MEMORY "there is not enough memory to read it"

typedef enum { SAVED_UNKNOWN, SAVED_PPROF, SAVED_JFR, SAVED_TEXT } SavedKind;

/* By the first bytes, once they are unzipped. */
SavedKind saved_bytes_kind(const uint8_t *start, size_t length);
/* The bytes, unzipped if need be. Of files that were joined, it gives all. */
GBytes *saved_bytes_read(int fd, GError **error);
