/* symbol_names.h: what a native symbol is called in a profile.
 * Threads: any; it keeps no state.
 * Memory: a symbol has at most 4 KiB, and its name 1 KiB. Demangling is given up after 32 KiB. */
#pragma once
#include <stdbool.h>

enum { SYMBOL_BYTES_LIMIT = 4096 };

bool symbol_is_mangled(const char *symbol); /* as C++ or Rust */
/* Demangled, with no parameter list, hash, version or suffix of the optimiser's. The caller frees it. */
char *symbol_display_name(const char *symbol);
