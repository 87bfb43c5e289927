/* symbols.h: the frames of one module's functions. They are named by its file's symbol table if that file is still the
 * one that was loaded, or else by the dynamic symbols in the process's memory. A debug file fills the gaps, and is
 * looked for once, at the first of them.
 * Ownership: it holds the frames and the tables, and borrows the memory, the module and the root.
 * Threads: the JVM's.
 * Memory: two symbol tables, and a frame for each function that has been sampled. */
#pragma once
#include "model/frame.h"
#include "unwind/module.h"

typedef struct Symbols Symbols;

Symbols *symbols_create(Memory *memory, const Module *module, int root_fd);
void symbols_destroy(Symbols *symbols); /* accepts NULL */
/* An address in no known function gets the module's name in brackets. Lives as long as symbols does. */
Frame *symbols_frame(Symbols *symbols, uint64_t pc);
