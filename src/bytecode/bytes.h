/* bytes.h: big-endian numbers, read within bounds and written to an array. Pure functions. A reader borrows its
 * bytes. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Past its end it gives zeros, and has failed. */
typedef struct {
    const uint8_t *at, *end;
    bool failed;
} ByteReader;

static inline ByteReader take_bytes(ByteReader *reader, size_t length)
{
    reader->failed |= length > (size_t)(reader->end - reader->at);
    ByteReader part = { reader->at, reader->failed ? reader->at : reader->at + length, reader->failed };
    reader->at = part.end;
    return part;
}

static inline ByteReader bytes_reader(GBytes *bytes)
{
    gsize length;
    const uint8_t *data = g_bytes_get_data(bytes, &length);
    return (ByteReader){ data, data ? data + length : NULL, !data };
}

/* For a structure of this machine. */
static inline bool take_copy(ByteReader *reader, void *to, size_t length)
{
    ByteReader part = take_bytes(reader, length);
    return !part.failed && memcpy(to, part.at, length);
}

static inline uint32_t take_number(ByteReader *reader, size_t length)
{
    uint32_t number = 0;
    for (ByteReader part = take_bytes(reader, length); part.at < part.end; part.at++)
        number = number << 8 | *part.at;
    return number;
}

static inline size_t bytes_left(ByteReader reader)
{
    return (size_t)(reader.end - reader.at);
}

static inline void set_number(GByteArray *out, size_t place, size_t length, uint64_t number)
{
    for (; length-- > 0; number >>= 8)
        out->data[place + length] = (uint8_t)number;
}

/* Returns its place, for set_number(). */
static inline size_t put_number(GByteArray *out, size_t length, uint64_t number)
{
    size_t place = out->len;
    set_number(g_byte_array_set_size(out, (guint)(place + length)), place, length, number);
    return place;
}

static inline void put_bytes(GByteArray *out, ByteReader bytes)
{
    g_byte_array_append(out, bytes.at, (guint)bytes_left(bytes));
}

/* Fills in a length of four bytes, which is that of all that follows it. */
static inline void end_length(GByteArray *out, size_t place)
{
    set_number(out, place, 4, out->len - place - 4);
}
