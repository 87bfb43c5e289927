/* module.h: where the parts of one executable or library lie in a process. Plain data, which modules.h owns. */
#pragma once
#include "hotspot/memory.h"

enum { MODULE_HEAD_BYTES = 1024 };

typedef struct {
    Range code;
    uint64_t base, end;
    uint64_t bias; /* what loading added to its addresses */
    uint64_t eh_frame_header, dynamic;
    uint64_t head_hash; /* of the first bytes, which hold the build id */
    uint32_t epoch;
    char *path;
    struct Symbols *symbols; /* read on first use */
} Module;
