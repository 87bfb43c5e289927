/* modules.h: the executables and libraries that a process has loaded.
 * One that is used is checked once an epoch, since another may be loaded in its place.
 * What is returned stays valid until modules_trim(). Threads: one. */
#pragma once
#include "hotspot/memory.h"

enum { MODULE_HEAD_BYTES = 1024 };

typedef struct Symbols Symbols;

typedef struct {
    Range code;
    uint64_t base, end;
    uint64_t bias; /* what loading added to its addresses */
    uint64_t eh_frame_header, dynamic;
    uint64_t head_hash; /* of the first bytes, which hold the build id */
    uint32_t epoch;
    char *path;
    Symbols *symbols; /* read on first use */
} Module;

typedef struct Modules Modules;

/* maps_fd stays the caller's. */
Modules *modules_create(Memory *memory, int maps_fd);
void modules_destroy(Modules *modules);
/* Returns whether any module went, so that caches of addresses must go too. */
bool modules_trim(Modules *modules);
Module *modules_find(Modules *modules, uint64_t pc);
