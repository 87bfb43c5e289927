/* symbol_files.h: finds the files that have a module's symbols, inside the JVM's root. None of them is trusted.
 * Ownership: the caller closes a file with symbol_file_close().
 * Threads: any.
 * Memory: MiniDebugInfo is unpacked into memory: 16 MiB for a module, and 64 MiB for all in the process. Unpacking
 * takes up to 65 MiB more while it runs. */
#pragma once
#include "unwind/elf_file.h"
#include "unwind/module.h"

typedef struct {
    int fd; /* -1 if there is no such file */
    ElfFile elf;
    size_t unpacked_bytes;
} SymbolFile;

/* The module's own file, if that is still the one that was loaded. It may have no symbols. */
SymbolFile symbol_file_open_own(const Module *module, int root_fd);
/* A debug file with symbols: by build id, or by debuglink, or else from MiniDebugInfo. */
SymbolFile symbol_file_open_debug(const Module *module, int root_fd);
void symbol_file_close(SymbolFile *file); /* and leaves none */
