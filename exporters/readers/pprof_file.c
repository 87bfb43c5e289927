#include "exporters/readers/pprof_file.h"

#include "base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define NOT_PPROF "it is not a pprof file; save one with -o pprof"
#define NO_MEMORY "there is not enough memory to read it"
/* A message takes several times the room of its bytes, and a crafted one sixty times. */
#define MESSAGE_LIMIT ((size_t)2 << 30)
enum { PLAIN_LIMIT = 256 << 20, PIECE_BYTES = 65536 };

typedef struct {
    uint8_t *data;
    size_t length, room;
    const char *why_not_kept; /* once it is set, bytes are only counted, so that the limit is the first complaint */
} FileBytes;

/* Each field of a profile has a number from 1 to 15, and is a varint or has a length. */
static bool is_tag(uint8_t byte)
{
    int number = byte >> 3, wire_type = byte & 7;
    return number >= 1 && number <= 15 && (wire_type == 0 || wire_type == 2);
}

static void take_piece(FileBytes *content, const uint8_t *piece, size_t bytes)
{
    if (content->length == 0 && !is_tag(*piece))
        content->why_not_kept = NOT_PPROF;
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

static bool take_all(int fd, FileBytes *content, GError **error)
{
    gzFile file = gzdopen(dup(fd), "r"); /* which reads plain files too */
    if (!file)
        return fail(error, "%s", g_strerror(errno));
    uint8_t piece[PIECE_BYTES];
    for (int bytes; content->length <= PLAIN_LIMIT && (bytes = gzread(file, piece, sizeof piece)) > 0;)
        take_piece(content, piece, (size_t)bytes);
    int cause = errno, problem;
    gzerror(file, &problem);
    gzclose(file);
    if (content->length > PLAIN_LIMIT)
        return fail(error, "it is larger than the limit of %d MiB for a profile, counted unzipped", PLAIN_LIMIT >> 20);
    return problem == Z_OK || fail(error, "%s", problem == Z_ERRNO ? g_strerror(cause) : "it is cut short or damaged");
}

GBytes *pprof_file_read(int fd, GError **error)
{
    /* What can be read twice is measured first, which takes no memory. */
    off_t start = lseek(fd, 0, SEEK_CUR);
    if (start >= 0 && !take_all(fd, &(FileBytes){ .why_not_kept = "" }, error))
        return NULL;
    lseek(fd, start, SEEK_SET);
    FileBytes content = { 0 };
    if (take_all(fd, &content, error) && (!content.why_not_kept || fail(error, "%s", content.why_not_kept)))
        return g_bytes_new_take(content.data, content.length);
    g_free(content.data);
    return NULL;
}

typedef struct {
    size_t used;
    bool refused;
} ParseBudget;

static void *allocate(void *context, size_t bytes)
{
    ParseBudget *budget = context;
    budget->used += bytes;
    void *memory = budget->used <= MESSAGE_LIMIT ? malloc(bytes) : NULL;
    budget->refused = budget->refused || !memory;
    return memory;
}

static void release(G_GNUC_UNUSED void *context, void *memory)
{
    free(memory);
}

Pprof__Profile *pprof_file_parse(GBytes *plain, GError **error)
{
    ParseBudget budget = { 0 };
    ProtobufCAllocator allocator = { allocate, release, &budget };
    gsize length;
    const uint8_t *bytes = g_bytes_get_data(plain, &length);
    Pprof__Profile *parsed = length > 0 ? pprof__profile__unpack(&allocator, length, bytes) : NULL;
    if (!parsed && budget.used > MESSAGE_LIMIT)
        fail(error, "reading it would pass the limit of %zu GiB of memory", MESSAGE_LIMIT >> 30);
    else if (!parsed)
        fail(error, budget.refused ? NO_MEMORY : NOT_PPROF);
    return parsed;
}
