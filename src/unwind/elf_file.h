/* elf_file.h: where an ELF file keeps what names its functions. The file may be damaged or hostile.
 * Threads: any; it keeps no state, and borrows the descriptor.
 * Memory: the headers of at most 4,096 sections, while it runs. */
#pragma once
#include "unwind/build_id.h"

typedef struct {
    uint64_t offset, bytes; /* both 0 if there is none */
} Section;

typedef struct {
    Section symbols, names, debug_link, mini_debug_info;
    BuildId build_id;
} ElfFile;

ElfFile elf_file_read(int fd); /* empty for -1, or for what is no ELF file */
