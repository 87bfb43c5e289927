/* address_space.h: a process's mappings, and which of their pages are resident. It reads pagemap and not smaps, which
 * would hold the lock of the address space for the whole length of a large mapping.
 * Ownership: it borrows the descriptors. The caller frees a list.
 * Threads: one for each PageMap.
 * Memory: a list has up to 32 MiB of the maps' text while it is made. */
#pragma once
#include "hotspot/memory.h"

typedef enum {
    MAPPING_ANONYMOUS,
    MAPPING_BREAK,        /* malloc's first arena */
    MAPPING_FIRST_STACK,  /* of the process's first thread */
    MAPPING_PRIVATE_FILE, /* its pages become anonymous when they are written to */
    MAPPING_HEAP_FILE,    /* ZGC keeps the heap in shared memory */
} MappingKind;

typedef struct {
    Range range;
    MappingKind kind;
} Mapping;

/* Those that can be read and are of one of the kinds, by rising address. */
GArray *address_space_list(int maps);

enum { PAGE_MAP_BLOCK = 2048 };

/* Called now and then in a long scan. */
typedef struct {
    void (*call)(void *context);
    void *context;
} ScanProgress;

/* Set fd and progress, and the rest to zero. What it has read stays as it was then. */
typedef struct {
    int fd;
    ScanProgress progress;
    uint64_t block; /* its number, from 1 */
    uint64_t entries[PAGE_MAP_BLOCK];
} PageMap;

uint64_t page_bytes(void);
/* Resident bytes that are the process's own, or that are a file's. */
int64_t page_map_anonymous(PageMap *map, Range range);
int64_t page_map_of_files(PageMap *map, Range range);
