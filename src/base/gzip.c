#include "base/gzip.h"

#include "base/pacing.h"

#include <stdint.h>

enum { GZIP_WINDOW = 16 + 15, MEMORY_LEVEL = 8, SPEED_LEVEL = 3, PIECE_BYTES = 16384, INPUT_STEP_BYTES = 4096 };

void gzip_start_compressing(z_stream *stream, int level)
{
    if (deflateInit2(stream, level, Z_DEFLATED, GZIP_WINDOW, MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
}

void gzip_start_expanding(z_stream *stream)
{
    if (inflateInit2(stream, GZIP_WINDOW) != Z_OK)
        g_error("out of memory");
}

static GBytes *pump(z_stream *stream, GBytes *input, int (*step)(z_stream *, int), int last_flush, size_t limit)
{
    stream->next_in = g_bytes_get_data(input, NULL);
    g_autoptr(GByteArray) out = g_byte_array_new();
    int result = Z_OK;
    while (result == Z_OK && out->len < limit) {
        uint8_t piece[PIECE_BYTES];
        stream->next_out = piece;
        stream->avail_out = sizeof piece;
        size_t left = g_bytes_get_size(input) - stream->total_in;
        stream->avail_in = (uInt)MIN(left, INPUT_STEP_BYTES);
        result = step(stream, left == stream->avail_in ? last_flush : Z_NO_FLUSH);
        pacing_step();
        g_byte_array_append(out, piece, (guint)sizeof piece - stream->avail_out);
    }
    /* A copy of the exact size, since it may wait in a queue for long. */
    return result == Z_STREAM_END ? g_bytes_new(out->data, out->len) : NULL;
}

GBytes *gzip_compress(GBytes *plain)
{
    z_stream stream = { 0 };
    gzip_start_compressing(&stream, SPEED_LEVEL);
    GBytes *compressed = pump(&stream, plain, deflate, Z_FINISH, SIZE_MAX);
    deflateEnd(&stream);
    return compressed;
}

GBytes *gzip_expand(GBytes *compressed, size_t limit)
{
    z_stream stream = { 0 };
    gzip_start_expanding(&stream);
    GBytes *plain = pump(&stream, compressed, inflate, Z_NO_FLUSH, limit);
    inflateEnd(&stream);
    return plain;
}
