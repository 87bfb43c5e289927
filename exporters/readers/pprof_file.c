#include "exporters/readers/pprof_file.h"

#include "base/error.h"
#include "exporters/readers/saved_bytes.h"

#include <stdlib.h>

/* A message takes several times the room of its bytes, and a crafted one sixty times. */
#define MESSAGE_LIMIT ((size_t)2 << 30)

enum { SAMPLE_TYPE_FIELD = 1, STRING_FIELD = 6, WITH_LENGTH = 2 };
/* The time, the duration, the period and its type, and the default sample type. */
enum { SINGLE_FIELDS = 1 << 9 | 1 << 10 | 1 << 11 | 1 << 12 | 1 << 14 };

static uint64_t read_varint(const uint8_t *bytes, size_t length, size_t *at)
{
    uint64_t number = 0;
    for (int shift = 0; *at < length && shift < 64; shift += 7) {
        number |= (uint64_t)(bytes[*at] & 0x7f) << shift;
        if (bytes[(*at)++] < 0x80)
            break;
    }
    return number;
}

/* Protobuf would merge joined profiles, with the second's strings and ids mistaken for the first's. The second shows
 * by a field that a profile has once, or by more sample types. If strings lead up to that, it began at the empty one.
 */
static size_t length_of_first(const uint8_t *bytes, size_t length)
{
    uint32_t seen = 0;
    uint64_t previous = 0;
    size_t empty_string = 0;
    for (size_t at = 0; at < length;) {
        size_t start = at;
        uint64_t tag = read_varint(bytes, length, &at), value = read_varint(bytes, length, &at), field = tag >> 3;
        bool has_length = (tag & 7) == WITH_LENGTH;
        if (has_length ? value > length - at : (tag & 7) != 0)
            break;
        at += has_length ? value : 0;
        uint32_t bit = field < 32 ? 1U << field : 0;
        if ((seen & bit & SINGLE_FIELDS) || (field == SAMPLE_TYPE_FIELD && (seen & bit) && previous != field))
            return empty_string ? empty_string : start;
        if (field != STRING_FIELD)
            empty_string = 0;
        else if (value == 0 && (seen & bit))
            empty_string = start;
        seen |= bit;
        previous = field;
    }
    return length;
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

Pprof__Profile *pprof_file_parse(GBytes *plain, size_t *offset, GError **error)
{
    ParseBudget budget = { 0 };
    ProtobufCAllocator allocator = { allocate, release, &budget };
    gsize length;
    const uint8_t *bytes = g_bytes_get_data(plain, &length);
    size_t start = *offset;
    *offset += length_of_first(bytes + start, length - start);
    Pprof__Profile *parsed = pprof__profile__unpack(&allocator, *offset - start, bytes + start);
    if (!parsed && budget.used > MESSAGE_LIMIT)
        fail(error, "reading it would pass the limit of %zu GiB of memory", MESSAGE_LIMIT >> 30);
    else if (!parsed)
        fail(error, budget.refused ? NO_MEMORY : NO_PROFILE ", or it is damaged");
    return parsed;
}
