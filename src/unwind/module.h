/* module.h: where the parts of one executable or library lie in a process, and who it is. Plain data, which modules.h
 * owns. Threads: the JVM's. */
#pragma once
#include "hotspot/memory.h"
#include "unwind/build_id.h"

enum { MODULE_HEAD_BYTES = 1024 };

typedef struct {
    Range code;
    uint64_t base, end;
    uint64_t bias; /* what loading added to its addresses */
    uint64_t eh_frame_header, dynamic;
    uint64_t head_hash; /* of the first bytes, which hold the build id */
    uint32_t epoch;
    BuildId build_id;
    char *path;
    char *name;              /* the same in every run */
    struct Symbols *symbols; /* read on first use */
} Module;

/* The module that the file at path has at base, if that is an ELF file. The caller frees its two texts. */
bool module_read(Module *module, Memory *memory, uint64_t base, const char *path);
bool module_is_in_place(const Module *module, Memory *memory);
/* Of the table with that tag in the dynamic section, or 0. */
uint64_t module_table_address(const Module *module, Memory *memory, int64_t tag);
