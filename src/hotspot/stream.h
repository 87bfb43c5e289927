/* stream.h: HotSpot's compressed streams of numbers (UNSIGNED5). A Stream borrows its Memory, and is used on the
 * same thread. */
#pragma once
#include "hotspot/layout.h"

typedef struct {
    Memory *memory;
    uint64_t position;
    uint32_t lowest_byte; /* 1 where the encoding avoids zero bytes */
    bool failed;
} Stream;

static inline Stream stream_at(Memory *memory, const Layout *layout, uint64_t position)
{
    return (Stream){ memory, position, present(layout->zero_free_streams), false };
}

static inline uint8_t stream_byte(Stream *stream)
{
    uint8_t byte = 0;
    stream->failed |= !memory_read(stream->memory, stream->position++, &byte, 1);
    return byte;
}

static inline uint32_t stream_unsigned(Stream *stream)
{
    enum { FIRST_CONTINUING_BYTE = 192, LONGEST = 5, BITS = 6 };
    uint32_t sum = 0;
    for (int i = 0; i < LONGEST; i++) {
        uint8_t byte = stream_byte(stream);
        sum += (byte - stream->lowest_byte) << (BITS * i);
        if (byte < FIRST_CONTINUING_BYTE)
            break;
    }
    return sum;
}

/* In two's complement, for wrapping addition. */
static inline uint32_t stream_signed(Stream *stream)
{
    uint32_t folded = stream_unsigned(stream);
    return (folded >> 1) ^ -(folded & 1);
}
