#include "hotspot/memory.h"

#include "base/text.h"

#include <string.h>
#include <unistd.h>

enum { BLOCK_BYTES = 512, BLOCK_COUNT = 256, INDEX_SPREAD = 4, MOST_PRELOADED = 8, LOWEST_ADDRESS = 4096 };

typedef struct {
    uint64_t address;
    uint32_t epoch;
    bool readable;
    uint8_t bytes[BLOCK_BYTES];
} Block;

typedef struct {
    MemorySource *read;
    void *context;
    bool gone;
} Origin;

/* Blocks are taken in turn, so that only as many pages are touched as are needed. */
struct Memory {
    Origin own_origin, *origin;
    uint32_t epoch, block_count, next_block;
    const Block *last;
    uint16_t *index; /* by a hash of the address */
    Block blocks[];
};

static Memory *allocate(uint32_t block_count)
{
    Memory *memory = g_malloc0(sizeof *memory + block_count * sizeof(Block));
    memory->epoch = 1;
    memory->block_count = block_count;
    memory->last = memory->blocks;
    memory->index = g_new0(uint16_t, (size_t)block_count * INDEX_SPREAD);
    return memory;
}

Memory *memory_create(MemorySource *source, void *context)
{
    Memory *memory = allocate(BLOCK_COUNT);
    memory->own_origin = (Origin){ source, context };
    memory->origin = &memory->own_origin;
    return memory;
}

Memory *memory_create_view(const Memory *of, uint32_t block_count)
{
    Memory *memory = allocate(block_count);
    memory->origin = of->origin;
    return memory;
}

static ssize_t read_descriptor(void *context, void *to, size_t bytes, uint64_t address)
{
    return pread(GPOINTER_TO_INT(context), to, bytes, (off_t)address);
}

Memory *memory_create_for_descriptor(int fd)
{
    return memory_create(read_descriptor, GINT_TO_POINTER(fd));
}

void memory_destroy(Memory *memory)
{
    if (memory)
        g_free(memory->index);
    g_free(memory);
}

void memory_start_epoch(Memory *memory)
{
    memory->epoch++;
    memory->next_block = 0;
}

void memory_set_epoch(Memory *memory, uint32_t epoch)
{
    memory->epoch = epoch;
}

uint32_t memory_epoch(const Memory *memory)
{
    return memory->epoch;
}

bool memory_is_gone(const Memory *memory)
{
    return memory->origin->gone;
}

static bool read_source(Memory *memory, uint64_t address, void *to, size_t bytes)
{
    Origin *origin = memory->origin;
    ssize_t got = origin->gone ? 0 : origin->read(origin->context, to, bytes, address);
    origin->gone = got == 0;
    return got == (ssize_t)bytes;
}

static uint16_t *index_entry(const Memory *memory, uint64_t address)
{
    return &memory->index[hash_mix(address, 0) & (memory->block_count * INDEX_SPREAD - 1)];
}

static bool holds(const Memory *memory, const Block *block, uint64_t address)
{
    return block->address == address && block->epoch == memory->epoch;
}

static Block *take_block(Memory *memory, uint64_t address)
{
    uint16_t number = *index_entry(memory, address) = (uint16_t)(memory->next_block++ & (memory->block_count - 1));
    memory->blocks[number].address = address;
    memory->blocks[number].epoch = memory->epoch;
    return &memory->blocks[number];
}

static const Block *block_at(Memory *memory, uint64_t address)
{
    if (!holds(memory, memory->last, address))
        memory->last = &memory->blocks[*index_entry(memory, address)];
    if (!holds(memory, memory->last, address)) {
        Block *block = take_block(memory, address);
        block->readable = read_source(memory, address, block->bytes, BLOCK_BYTES);
        memory->last = block;
    }
    return memory->last->readable ? memory->last : NULL;
}

static bool is_possible(uint64_t address, size_t bytes)
{
    return address >= LOWEST_ADDRESS && address <= INT64_MAX - bytes;
}

bool memory_read_afresh(Memory *memory, uint64_t address, void *to, size_t bytes)
{
    return is_possible(address, bytes) && read_source(memory, address, to, bytes);
}

void memory_preload(Memory *memory, Range range)
{
    uint8_t bytes[MOST_PRELOADED][BLOCK_BYTES];
    uint64_t first = range.begin - range.begin % BLOCK_BYTES;
    uint64_t count = (range.end - first + BLOCK_BYTES - 1) / BLOCK_BYTES;
    if (count < 2 || count > MOST_PRELOADED || holds(memory, &memory->blocks[*index_entry(memory, first)], first) ||
        !memory_read_afresh(memory, first, bytes, count * BLOCK_BYTES))
        return;
    for (uint64_t i = 0; i < count; i++) {
        Block *block = take_block(memory, first + i * BLOCK_BYTES);
        block->readable = true;
        memcpy(block->bytes, bytes[i], BLOCK_BYTES);
    }
}

bool memory_read(Memory *memory, uint64_t address, void *to, size_t bytes)
{
    if (!is_possible(address, bytes))
        return false;
    if (bytes > BLOCK_BYTES)
        return read_source(memory, address, to, bytes);
    for (size_t done = 0; done < bytes;) {
        size_t skipped = (address + done) % BLOCK_BYTES, piece = MIN(bytes - done, BLOCK_BYTES - skipped);
        const Block *block = block_at(memory, address + done - skipped);
        if (!block)
            return false;
        memcpy((uint8_t *)to + done, block->bytes + skipped, piece);
        done += piece;
    }
    return true;
}

uint64_t memory_number(Memory *memory, uint64_t address, size_t bytes)
{
    G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);
    uint64_t number = 0, skipped = address % BLOCK_BYTES;
    /* Most reads are of this kind, and a copy of a known length is no call. */
    if (skipped + sizeof number <= BLOCK_BYTES && bytes - 1 < sizeof number && is_possible(address, bytes)) {
        const Block *block = block_at(memory, address - skipped);
        if (block)
            memcpy(&number, block->bytes + skipped, sizeof number);
        return number & UINT64_MAX >> 8 * (sizeof number - bytes);
    }
    return memory_read(memory, address, &number, bytes) ? number : 0;
}

char *memory_string(Memory *memory, uint64_t address, size_t limit)
{
    g_autoptr(GString) text = g_string_new(NULL);
    while (text->len < limit) {
        char piece[BLOCK_BYTES];
        size_t bytes = MIN(limit - text->len, BLOCK_BYTES - (address + text->len) % BLOCK_BYTES);
        if (!memory_read(memory, address + text->len, piece, bytes))
            return NULL;
        size_t length = strnlen(piece, bytes);
        g_string_append_len(text, piece, (gssize)length);
        if (length < bytes)
            break;
    }
    return g_string_free(g_steal_pointer(&text), FALSE);
}
