/* symbols.h: the functions of one module, from its file's symbol table if that file is still the one that was
 * loaded, or else from the dynamic symbols in the process's memory. Names are read on use.
 * Ownership: it holds the frames and the module's file, and borrows the memory and the module.
 * Threads: the JVM's.
 * Memory: 12 bytes for each of at most 2^20 functions, and a frame for each that has been sampled. */
#pragma once
#include "model/frame.h"
#include "unwind/module.h"

typedef struct Symbols Symbols;

Symbols *symbols_create(Memory *memory, const Module *module, int root_fd);
void symbols_destroy(Symbols *symbols); /* accepts NULL */
/* An address in no known function gets the module's name in brackets. Lives as long as symbols does. */
Frame *symbols_frame(Symbols *symbols, uint64_t pc);

/* Demangled, with no parameter list and no suffix of the optimiser's. The caller frees it. */
char *symbol_display_name(const char *symbol);
