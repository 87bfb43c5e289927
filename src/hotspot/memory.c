#include "hotspot/memory.h"

#include "base/text.h"

#include <string.h>
#include <unistd.h>

enum { BLOCK_BYTES = 512, BLOCK_COUNT = 256, LOWEST_ADDRESS = 4096 };

typedef struct {
    uint64_t address;
    uint32_t epoch;
    bool readable;
    uint8_t bytes[BLOCK_BYTES];
} Block;

struct Memory {
    MemorySource *source;
    void *context;
    uint32_t epoch;
    bool gone;
    Block blocks[BLOCK_COUNT];
};

Memory *memory_create(MemorySource *source, void *context)
{
    Memory *memory = g_new0(Memory, 1);
    memory->source = source;
    memory->context = context;
    memory->epoch = 1;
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
    g_free(memory);
}

void memory_start_epoch(Memory *memory)
{
    memory->epoch++;
}

uint32_t memory_epoch(const Memory *memory)
{
    return memory->epoch;
}

bool memory_is_gone(const Memory *memory)
{
    return memory->gone;
}

static bool read_source(Memory *memory, uint64_t address, void *to, size_t bytes)
{
    ssize_t got = memory->gone ? 0 : memory->source(memory->context, to, bytes, address);
    memory->gone = got == 0;
    return got == (ssize_t)bytes;
}

static const Block *block_at(Memory *memory, uint64_t address)
{
    Block *block = &memory->blocks[hash_mix(address, 0) % BLOCK_COUNT];
    if (block->address != address || block->epoch != memory->epoch) {
        block->address = address;
        block->epoch = memory->epoch;
        block->readable = read_source(memory, address, block->bytes, BLOCK_BYTES);
    }
    return block->readable ? block : NULL;
}

static bool is_possible(uint64_t address, size_t bytes)
{
    return address >= LOWEST_ADDRESS && address <= INT64_MAX - bytes;
}

bool memory_read_afresh(Memory *memory, uint64_t address, void *to, size_t bytes)
{
    return is_possible(address, bytes) && read_source(memory, address, to, bytes);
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
    uint64_t number = 0;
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
