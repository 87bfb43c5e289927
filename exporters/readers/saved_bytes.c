#include "exporters/readers/saved_bytes.h"

#include "base/error.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { USUAL_LIMIT = 256 << 20, JFR_LIMIT = 1 << 30, PIECE_BYTES = 65536, GZIP_WINDOW = 16 + MAX_WBITS };

typedef struct {
    uint8_t *data;
    size_t length, room, limit;
    size_t file_size;         /* if it is known and the bytes are only to be measured; or 0 */
    const char *why_not_kept; /* once it is set, bytes are only counted, so that the limit is the first complaint */
} FileBytes;

static bool starts_with(const uint8_t *start, size_t length, const char *mark, size_t mark_length)
{
    return length >= mark_length && memcmp(start, mark, mark_length) == 0;
}

/* A pprof file may begin with a newline or a letter, but a control character soon follows. */
static bool has_a_line_of_text(const uint8_t *start, size_t length)
{
    bool has_word = false;
    for (size_t i = 0; i < length && !(has_word && start[i] == '\n'); i++) {
        if (start[i] < ' ' && start[i] != '\t' && start[i] != '\r' && start[i] != '\n')
            return false;
        has_word |= start[i] > ' ';
    }
    return true;
}

SavedKind saved_bytes_kind(const uint8_t *start, size_t length)
{
    if (starts_with(start, length, "FLR", sizeof "FLR"))
        return SAVED_JFR;
    if (starts_with(start, length, "\xff\xfe", 2) || starts_with(start, length, "\xfe\xff", 2) ||
        has_a_line_of_text(start, length))
        return SAVED_TEXT;
    /* Each field of a profile has a number from 1 to 15, and is a varint or has a length. */
    int number = *start >> 3, wire_type = *start & 7;
    return number >= 1 && number <= 15 && (wire_type == 0 || wire_type == 2) ? SAVED_PPROF : SAVED_UNKNOWN;
}

static void take_piece(FileBytes *content, const uint8_t *piece, size_t bytes)
{
    if (bytes == 0)
        return;
    if (content->length == 0) {
        SavedKind kind = saved_bytes_kind(piece, bytes);
        content->limit = kind == SAVED_JFR ? JFR_LIMIT : USUAL_LIMIT;
        content->why_not_kept = kind == SAVED_UNKNOWN ? NO_PROFILE : content->why_not_kept;
    }
    if (!content->why_not_kept && content->length + bytes > content->room) {
        content->room = MAX(content->room + content->room / 4, content->length + bytes);
        uint8_t *grown = g_try_realloc(content->data, content->room);
        content->data = grown ? grown : content->data;
        content->why_not_kept = grown ? NULL : NO_MEMORY;
    }
    if (!content->why_not_kept)
        memcpy(content->data + content->length, piece, bytes);
    content->length += bytes;
}

/* gzread() would drop, in silence, a plain file that follows a zipped one. */
static bool take_stream(FILE *file, z_stream *stream, uint8_t input[PIECE_BYTES], FileBytes *content)
{
    uint8_t output[PIECE_BYTES];
    bool is_zipped = false, is_plain = false;
    while (content->length <= content->limit) {
        if (stream->avail_in < 2) {
            memmove(input, stream->next_in, stream->avail_in);
            stream->avail_in += (uInt)fread(input + stream->avail_in, 1, PIECE_BYTES - stream->avail_in, file);
            stream->next_in = input;
        }
        if (!is_zipped && stream->avail_in == 0)
            break;
        is_plain |= !is_zipped && !starts_with(stream->next_in, stream->avail_in, "\x1f\x8b", 2);
        if (is_plain) {
            bool is_measured = content->length == 0 && content->file_size > 0;
            take_piece(content, stream->next_in, stream->avail_in);
            content->length = is_measured ? content->file_size : content->length;
            if (is_measured)
                break;
            stream->avail_in = 0;
            continue;
        }
        stream->next_out = output;
        stream->avail_out = sizeof output;
        int status = inflate(stream, Z_NO_FLUSH);
        take_piece(content, output, sizeof output - stream->avail_out);
        is_zipped = status == Z_OK;
        if (!is_zipped && (status != Z_STREAM_END || inflateReset(stream) != Z_OK))
            return false;
    }
    return true;
}

static bool take_all(int fd, FileBytes *content, GError **error)
{
    uint8_t input[PIECE_BYTES];
    z_stream stream = { .next_in = input };
    if (inflateInit2(&stream, GZIP_WINDOW) != Z_OK)
        return fail(error, NO_MEMORY);
    FILE *file = fdopen(dup(fd), "r");
    content->limit = USUAL_LIMIT;
    bool whole = file && take_stream(file, &stream, input, content);
    int cause = !file || ferror(file) ? errno : 0;
    inflateEnd(&stream);
    if (file)
        (void)fclose(file);
    if (content->length > content->limit)
        return fail(error, "it is larger than the limit of %s, counted unzipped",
                    content->limit == JFR_LIMIT ? "1 GiB for a flight recording" : "256 MiB for a profile");
    return (whole && !cause) || fail(error, "%s", cause ? g_strerror(cause) : "it is cut short or damaged");
}

GBytes *saved_bytes_read(int fd, GError **error)
{
    /* What can be read twice is measured first, which takes no memory. */
    off_t start = lseek(fd, 0, SEEK_CUR);
    struct stat status;
    size_t size = start == 0 && fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    if (start >= 0 && !take_all(fd, &(FileBytes){ .file_size = size, .why_not_kept = "" }, error))
        return NULL;
    lseek(fd, start, SEEK_SET);
    FileBytes content = { 0 };
    if (take_all(fd, &content, error) && (!content.why_not_kept || fail(error, "%s", content.why_not_kept)))
        return g_bytes_new_take(content.data, content.length);
    g_free(content.data);
    return NULL;
}
