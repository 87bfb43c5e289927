/* signing.h: unwind rules for aarch64 mark where a function signs its return address, and libunwind 1.6 gives up at
 * such a mark. The walker strips every return address anyway, so libunwind is shown a no-op there. It keeps no
 * state. */
#pragma once
#include "hotspot/memory.h"

/* Appends the address of each mark among these DWARF call frame instructions. */
void signing_find_marks(Memory *memory, Range rules, GArray *marks);
/* The word that was read at an address, without its marks. */
uint64_t signing_hide_marks(const GArray *marks, uint64_t address, uint64_t word);
