#include "exporters/formats/body.h"

#include "base/gzip.h"

#include <stdint.h>

enum { FILE_LEVEL = 3, PASSING_LEVEL = 1 };
enum { PLAIN_LIMIT = 1 << 20, PIECE_BYTES = 64 << 10 };

struct ContentReader {
    GBytes *bytes;
    z_stream stream;
};

Body *body_create(Allowance *allowance)
{
    return g_memdup2(&(Body){ g_string_new(NULL), TEXT_LIMIT, allowance, SIZE_MAX }, sizeof(Body));
}

void body_destroy(Body *body)
{
    if (body->stream)
        deflateEnd(body->stream);
    g_free(body->stream);
    g_clear_pointer(&body->packed, g_byte_array_unref);
    g_string_free(body->text, TRUE);
    g_free(body);
}

static void start_packing(Body *body, int level)
{
    body->stream = g_new0(z_stream, 1);
    body->packed = g_byte_array_new();
    gzip_start_compressing(body->stream, level);
}

void body_make_gzip(Body *body)
{
    start_packing(body, FILE_LEVEL);
    body->stays_packed = true;
    body->limit = SIZE_MAX;
}

static void pack(Body *body, int flush)
{
    z_stream *stream = body->stream;
    stream->next_in = (const Bytef *)body->text->str;
    stream->avail_in = (uInt)body->text->len;
    do {
        guint length = body->packed->len;
        stream->next_out = g_byte_array_set_size(body->packed, length + PIECE_BYTES)->data + length;
        stream->avail_out = PIECE_BYTES;
        deflate(stream, flush);
        g_byte_array_set_size(body->packed, body->packed->len - stream->avail_out);
    } while (stream->avail_out == 0);
    body->packed_bytes += body->text->len;
    g_string_truncate(body->text, 0);
}

bool body_is_past_limit(const Body *body)
{
    return body->packed_bytes + body->text->len > body->limit;
}

static bool fits(Body *body)
{
    size_t held = body->packed ? body->packed->len : 0;
    return !body_is_past_limit(body) && held <= body->room &&
           allowance_cover(body->allowance, &body->taken, held + body->text->len);
}

bool body_has_room(Body *body)
{
    if (!body->stream && body->text->len > MIN(PLAIN_LIMIT, body->room))
        start_packing(body, PASSING_LEVEL);
    if (body->stream && body->text->len >= PIECE_BYTES)
        pack(body, Z_NO_FLUSH);
    return fits(body);
}

bool body_append(Body *body, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length && body_has_room(body); done += PIECE_BYTES)
        g_string_append_len(body->text, (const char *)bytes + done, (gssize)MIN(length - done, PIECE_BYTES));
    return body_has_room(body);
}

Content body_finish(Body *body)
{
    if (!body_has_room(body))
        return (Content){ NULL };
    if (!body->stream)
        return (Content){ g_bytes_new(body->text->str, body->text->len) };
    pack(body, Z_FINISH);
    if (!fits(body))
        return (Content){ NULL };
    return (Content){ g_byte_array_free_to_bytes(g_steal_pointer(&body->packed)),
                      body->stays_packed ? 0 : body->packed_bytes };
}

ContentReader *content_reader_create(Content content)
{
    ContentReader *reader = g_new0(ContentReader, 1);
    reader->bytes = g_bytes_ref(content.bytes);
    reader->stream.next_in = g_bytes_get_data(content.bytes, NULL);
    reader->stream.avail_in = (uInt)g_bytes_get_size(content.bytes);
    gzip_start_expanding(&reader->stream);
    return reader;
}

size_t content_reader_read(ContentReader *reader, void *buffer, size_t size)
{
    reader->stream.next_out = buffer;
    reader->stream.avail_out = (uInt)size;
    inflate(&reader->stream, Z_NO_FLUSH);
    return size - reader->stream.avail_out;
}

void content_reader_destroy(ContentReader *reader)
{
    inflateEnd(&reader->stream);
    g_bytes_unref(reader->bytes);
    g_free(reader);
}

GBytes *content_expand(Content content)
{
    if (!content.expanded_size)
        return g_bytes_ref(content.bytes);
    ContentReader *reader = content_reader_create(content);
    void *plain = g_malloc(content.expanded_size);
    size_t length = content_reader_read(reader, plain, content.expanded_size);
    content_reader_destroy(reader);
    return g_bytes_new_take(plain, length);
}
