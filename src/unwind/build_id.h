/* build_id.h: the GNU build id, which a linker writes into a note of an ELF file. Pure functions. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum { BUILD_ID_LIMIT = 64, NOTES_LIMIT = 1024 }; /* in bytes */

typedef struct {
    char hex[2 * BUILD_ID_LIMIT + 1]; /* empty if there is none */
} BuildId;

/* The alignment is that of the notes' segment or section. */
BuildId build_id_in_notes(const uint8_t *notes, size_t bytes, uint64_t alignment);
