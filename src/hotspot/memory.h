/* memory.h: reads another process's memory, in cached blocks. All that is read may be garbage, and may change. A
 * block is trusted for one epoch: the caller starts a new one whenever what it reads there may have changed.
 * Ownership: it borrows the source or the descriptor, and a view borrows its Memory.
 * Threads: one for each Memory.
 * Memory: 256 blocks of 512 bytes; a view has as many as it is given. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    uint64_t begin, end;
} Range;

/* As pread() on /proc/PID/mem: 0 means that the process is gone, and -1 that nothing is mapped there. */
typedef ssize_t MemorySource(void *context, void *to, size_t bytes, uint64_t address);
typedef struct Memory Memory;

Memory *memory_create(MemorySource *source, void *context);
Memory *memory_create_for_descriptor(int fd);
/* The same process through a cache with epochs of its own. The count is a power of two, up to 65,536. */
Memory *memory_create_view(const Memory *of, uint32_t block_count);
void memory_destroy(Memory *memory);

void memory_start_epoch(Memory *memory);
/* Blocks of an earlier epoch count again if it returns. */
void memory_set_epoch(Memory *memory, uint32_t epoch);
uint32_t memory_epoch(const Memory *memory);
/* Once it is, caches are all that is left, and are taken on trust. */
bool memory_is_gone(const Memory *memory);

/* Fills the cache with one read, if the range is only a few blocks long. */
void memory_preload(Memory *memory, Range range);
bool memory_read(Memory *memory, uint64_t address, void *to, size_t bytes);
bool memory_read_afresh(Memory *memory, uint64_t address, void *to, size_t bytes); /* past the cache */
/* An unsigned number of that many bytes, or 0 if it cannot be read. */
uint64_t memory_number(Memory *memory, uint64_t address, size_t bytes);
/* A C string, cut at the limit. The caller frees it. NULL if it cannot be read. */
char *memory_string(Memory *memory, uint64_t address, size_t limit);

static inline uint64_t memory_word(Memory *memory, uint64_t address)
{
    return memory_number(memory, address, 8);
}

static inline int32_t memory_int(Memory *memory, uint64_t address)
{
    return (int32_t)memory_number(memory, address, 4);
}

static inline bool range_holds(Range range, uint64_t address)
{
    return address >= range.begin && address < range.end;
}

/* For a GTree whose keys begin with a Range. Those that overlap are equal. */
static inline int range_compare(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
    const Range *a = left, *b = right;
    return (a->begin >= b->end) - (a->end <= b->begin);
}
