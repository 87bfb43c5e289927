#include "exporters/readers/jfr_chunk.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

#include <string.h>

#define DAMAGED "it is damaged"

enum { HEADER_BYTES = 68, VERSION = 2, COMPRESSED_NUMBERS = 1, METADATA = 0, CONSTANTS = 1, LONGEST_NUMBER = 9 };
enum { NESTING_LIMIT = 16, DESCRIPTION_LIMIT = 1 << 16, CONSTANT_LIMIT = 16000000, STEPS_A_BYTE = 256 };
enum { NULL_STRING, EMPTY_STRING, POOLED_STRING, UTF8_STRING, UTF16_STRING, LATIN1_STRING };

typedef enum { STRUCTURE, NUMBER, BYTE, FLOAT, DOUBLE, STRING } Encoding;

typedef struct {
    const char *name;
    int64_t class_id;
    const JfrClass *class;
    bool is_pooled, is_array;
} JfrField;

struct JfrClass {
    const char *name;
    Encoding encoding;
    GArray *fields;
    GHashTable *constants; /* their places by their ids */
};

struct JfrChunk {
    JfrHeader header;
    const uint8_t *start, *end;
    GPtrArray *strings, *classes;
    GHashTable *classes_by_id;
    const JfrClass *string_class;
    size_t descriptions, constants;
    int64_t steps_left;
    const char *fault;
};

static bool spoil(JfrChunk *chunk, const char *fault)
{
    chunk->fault = chunk->fault ? chunk->fault : fault;
    return false;
}

/* Types can be made to nest and repeat so that a few bytes would take for ever. */
static bool take_steps(JfrChunk *chunk, uint64_t steps)
{
    if (!chunk->fault && steps > (uint64_t)chunk->steps_left)
        return spoil(chunk, DAMAGED ": it takes too much work for its size");
    chunk->steps_left -= chunk->fault ? 0 : (int64_t)steps;
    return !chunk->fault;
}

static bool skip_bytes(JfrChunk *chunk, const uint8_t **at, uint64_t bytes)
{
    if (bytes > (uint64_t)(chunk->end - *at))
        return spoil(chunk, DAMAGED ": a value goes past the end of its chunk");
    *at += bytes;
    return true;
}

static uint8_t read_byte(JfrChunk *chunk, const uint8_t **at)
{
    return skip_bytes(chunk, at, 1) ? (*at)[-1] : 0;
}

/* Seven bits a byte, but for the ninth, which has eight. */
static uint64_t read_number(JfrChunk *chunk, const uint8_t **at)
{
    uint64_t number = 0;
    for (int i = 0;; i++) {
        uint64_t byte = read_byte(chunk, at);
        if (byte < 0x80 || i == LONGEST_NUMBER - 1)
            return number | byte << 7 * i;
        number |= (byte & 0x7f) << 7 * i;
    }
}

static void skip_numbers(JfrChunk *chunk, const uint8_t **at, uint64_t count)
{
    for (; count > 0 && take_steps(chunk, 1); count--)
        read_number(chunk, at);
}

static void skip_string(JfrChunk *chunk, const uint8_t **at)
{
    uint8_t encoding = read_byte(chunk, at);
    uint64_t length = encoding >= POOLED_STRING ? read_number(chunk, at) : 0;
    if (encoding == UTF8_STRING || encoding == LATIN1_STRING)
        skip_bytes(chunk, at, length);
    else if (encoding == UTF16_STRING)
        skip_numbers(chunk, at, length);
    else if (encoding > LATIN1_STRING)
        spoil(chunk, DAMAGED ": a string has an unknown encoding");
}

static JfrValue find_constant(const JfrClass *class, uint64_t id)
{
    const uint8_t *at = class ? g_hash_table_lookup(class->constants, GSIZE_TO_POINTER(id)) : NULL;
    return (JfrValue){ at ? class : NULL, at };
}

static char *read_string(JfrChunk *chunk, const uint8_t *at)
{
    uint8_t encoding = read_byte(chunk, &at);
    if (encoding == POOLED_STRING) {
        at = find_constant(chunk->string_class, read_number(chunk, &at)).at;
        encoding = at ? read_byte(chunk, &at) : NULL_STRING;
    }
    uint64_t length = encoding >= UTF8_STRING ? read_number(chunk, &at) : 0;
    const uint8_t *end = at;
    if (length == 0 || !skip_bytes(chunk, &end, length) || !take_steps(chunk, length))
        return g_strdup("");
    if (encoding == UTF8_STRING)
        return text_from_java((const char *)at, length);
    /* Each half of a surrogate pair is encoded by itself, as the JVM does it. */
    g_autoptr(GString) text = g_string_new(NULL);
    for (; length > 0; length--)
        g_string_append_unichar(text,
                                encoding == UTF16_STRING ? (uint16_t)read_number(chunk, &at) : read_byte(chunk, &at));
    return text_from_java(text->str, text->len);
}

static void skip_field(JfrChunk *chunk, const JfrField *field, const uint8_t **at, int depth);

// NOLINTNEXTLINE(misc-no-recursion): NESTING_LIMIT bounds it
static void skip_value(JfrChunk *chunk, const JfrClass *class, const uint8_t **at, int depth)
{
    if (depth > NESTING_LIMIT)
        spoil(chunk, DAMAGED ": a type contains itself");
    else if (class->encoding == NUMBER)
        read_number(chunk, at);
    else if (class->encoding == STRING)
        skip_string(chunk, at);
    else if (class->encoding != STRUCTURE)
        skip_bytes(chunk, at, class->encoding == BYTE ? 1 : class->encoding == FLOAT ? sizeof(float) : sizeof(double));
    for (guint i = 0; class->encoding == STRUCTURE && i < class->fields->len && take_steps(chunk, 1); i++)
        skip_field(chunk, &g_array_index(class->fields, JfrField, i), at, depth + 1);
}

// NOLINTNEXTLINE(misc-no-recursion)
static void skip_field(JfrChunk *chunk, const JfrField *field, const uint8_t **at, int depth)
{
    for (uint64_t count = field->is_array ? read_number(chunk, at) : 1; count > 0 && take_steps(chunk, 1); count--) {
        if (field->is_pooled)
            read_number(chunk, at);
        else
            skip_value(chunk, field->class, at, depth);
    }
}

static const char *read_word(JfrChunk *chunk, const uint8_t **at)
{
    uint64_t index = read_number(chunk, at);
    if (index >= chunk->strings->len)
        spoil(chunk, DAMAGED ": the description of its types names a string that it does not have");
    return chunk->fault ? "" : chunk->strings->pdata[index];
}

static JfrClass *add_class(JfrChunk *chunk, const char *name, int64_t id)
{
    static const struct {
        const char *name;
        Encoding encoding;
    } primitives[] = { { "long", NUMBER }, { "int", NUMBER },    { "short", NUMBER },
                       { "char", NUMBER }, { "byte", BYTE },     { "boolean", BYTE },
                       { "float", FLOAT }, { "double", DOUBLE }, { "java.lang.String", STRING } };
    JfrClass *class = g_new(JfrClass, 1);
    *class = (JfrClass){ name, STRUCTURE, g_array_new(FALSE, FALSE, sizeof(JfrField)), g_hash_table_new(NULL, NULL) };
    for (size_t i = 0; i < G_N_ELEMENTS(primitives); i++)
        class->encoding = strcmp(name, primitives[i].name) == 0 ? primitives[i].encoding : class->encoding;
    chunk->string_class = class->encoding == STRING ? class : chunk->string_class;
    g_ptr_array_add(chunk->classes, class);
    g_hash_table_insert(chunk->classes_by_id, GSIZE_TO_POINTER(id), class);
    return class;
}

static void destroy_class(void *class)
{
    g_array_unref(((JfrClass *)class)->fields);
    g_hash_table_unref(((JfrClass *)class)->constants);
    g_free(class);
}

/* The description is a tree of elements. Only classes and their fields matter here. */
// NOLINTNEXTLINE(misc-no-recursion): NESTING_LIMIT bounds it
static void read_element(JfrChunk *chunk, const uint8_t **at, JfrClass *owner, int depth)
{
    const char *tag = read_word(chunk, at);
    JfrField found = { "" };
    int64_t id = 0;
    for (uint64_t count = read_number(chunk, at); count > 0 && take_steps(chunk, 1); count--) {
        const char *key = read_word(chunk, at), *value = read_word(chunk, at);
        found.name = strcmp(key, "name") == 0 ? value : found.name;
        found.is_pooled |= strcmp(key, "constantPool") == 0 && strcmp(value, "true") == 0;
        found.is_array |= strcmp(key, "dimension") == 0 && strcmp(value, "0") != 0;
        if ((strcmp(key, "id") == 0 || strcmp(key, "class") == 0) && take_steps(chunk, strlen(value)))
            *(*key == 'i' ? &id : &found.class_id) = g_ascii_strtoll(value, NULL, 10);
    }
    bool is_class = strcmp(tag, "class") == 0, is_field = owner && strcmp(tag, "field") == 0;
    if (depth > NESTING_LIMIT || (chunk->descriptions += is_class || is_field) > DESCRIPTION_LIMIT)
        spoil(chunk, "it has more than the limit of 65,536 types and fields, or nests them too deeply");
    if (is_field)
        g_array_append_val(owner->fields, found);
    JfrClass *class = is_class ? add_class(chunk, found.name, id) : NULL;
    for (uint64_t count = read_number(chunk, at); count > 0 && take_steps(chunk, 1); count--)
        read_element(chunk, at, class, depth + 1);
}

static void read_metadata(JfrChunk *chunk, const uint8_t *at)
{
    read_number(chunk, &at);
    if (read_number(chunk, &at) != METADATA)
        spoil(chunk, DAMAGED ": the description of its types is missing");
    skip_numbers(chunk, &at, 3); /* its time, duration and id */
    uint64_t count = read_number(chunk, &at);
    if (count > CONSTANT_LIMIT)
        spoil(chunk, DAMAGED ": the description of its types has too many strings");
    for (; count > 0 && take_steps(chunk, 1); count--) {
        g_ptr_array_add(chunk->strings, read_string(chunk, at));
        skip_string(chunk, &at);
    }
    read_element(chunk, &at, NULL, 0);
    for (guint c = 0; c < chunk->classes->len; c++) {
        GArray *fields = ((JfrClass *)chunk->classes->pdata[c])->fields;
        for (guint i = 0; i < fields->len; i++) {
            JfrField *field = &g_array_index(fields, JfrField, i);
            if (!(field->class = jfr_class_with_id(chunk, field->class_id)))
                spoil(chunk, DAMAGED ": a field has an unknown type");
        }
    }
}

static void index_constants(JfrChunk *chunk, const uint8_t *at)
{
    skip_numbers(chunk, &at, 3); /* its time, its duration, and where the one before is */
    read_byte(chunk, &at);
    for (uint64_t pools = read_number(chunk, &at); pools > 0 && take_steps(chunk, 1); pools--) {
        const JfrClass *class = jfr_class_with_id(chunk, (int64_t)read_number(chunk, &at));
        if (!class) {
            spoil(chunk, DAMAGED ": it has constants of an unknown type");
            return;
        }
        for (uint64_t count = read_number(chunk, &at); count > 0 && take_steps(chunk, 1); count--) {
            uint64_t id = read_number(chunk, &at);
            chunk->constants +=
                (size_t)g_hash_table_insert(class->constants, GSIZE_TO_POINTER(id), (void *)(uintptr_t)at);
            if (chunk->constants > CONSTANT_LIMIT)
                spoil(chunk, "it has more than the limit of 16 million constants in a chunk");
            skip_value(chunk, class, &at, 0);
        }
    }
}

/* Returns where the fields of the record at *offset are, or NULL at the end. */
static const uint8_t *next_record(JfrChunk *chunk, size_t *offset, int64_t *type)
{
    *offset = MAX(*offset, HEADER_BYTES);
    if (*offset >= chunk->header.bytes || chunk->fault)
        return NULL;
    const uint8_t *start = chunk->start + *offset, *at = start;
    uint64_t size = read_number(chunk, &at);
    *type = (int64_t)read_number(chunk, &at);
    if (size < (uint64_t)(at - start) || size > (uint64_t)(chunk->end - start))
        spoil(chunk, DAMAGED ": an event has an impossible size");
    *offset += size;
    return chunk->fault ? NULL : at;
}

static int64_t header_word(const uint8_t *bytes, size_t index)
{
    uint64_t word;
    memcpy(&word, bytes + index * sizeof word, sizeof word);
    return (int64_t)GUINT64_FROM_BE(word);
}

enum { SIZE_WORD = 1, CONSTANTS_WORD, METADATA_WORD, START_WORD, DURATION_WORD, TICKS_WORD, FREQUENCY_WORD };

static bool check_header(const uint8_t *bytes, size_t length, GError **error)
{
    if (memcmp(bytes, "FLR", MIN(length, sizeof "FLR")) != 0)
        return fail(error, "it has bytes that are no chunk of a flight recording");
    if (length < HEADER_BYTES)
        return fail(error, "it is cut short");
    if ((bytes[4] << 8 | bytes[5]) != VERSION || !(bytes[HEADER_BYTES - 1] & COMPRESSED_NUMBERS))
        return fail(error, "it is in version %d.%d of the format, and only that of OpenJDK 8 and later is read",
                    bytes[4] << 8 | bytes[5], bytes[6] << 8 | bytes[7]);
    int64_t size = header_word(bytes, SIZE_WORD), metadata = header_word(bytes, METADATA_WORD);
    if (metadata == 0 || size > (int64_t)length)
        return fail(error, "it is cut short, or is still being written");
    return (metadata >= HEADER_BYTES && metadata < size && header_word(bytes, FREQUENCY_WORD) > 0) ||
           fail(error, DAMAGED ": a chunk has an impossible header");
}

JfrChunk *jfr_chunk_open(const uint8_t *bytes, size_t length, GError **error)
{
    if (!check_header(bytes, length, error))
        return NULL;
    JfrHeader header = { (size_t)header_word(bytes, SIZE_WORD), header_word(bytes, START_WORD),
                         header_word(bytes, DURATION_WORD), header_word(bytes, TICKS_WORD),
                         header_word(bytes, FREQUENCY_WORD) };
    g_autoptr(JfrChunk) chunk = g_new(JfrChunk, 1);
    *chunk = (JfrChunk){ header,
                         bytes,
                         bytes + header.bytes,
                         g_ptr_array_new_with_free_func(g_free),
                         g_ptr_array_new_with_free_func(destroy_class),
                         g_hash_table_new(NULL, NULL),
                         .steps_left = (int64_t)header.bytes * STEPS_A_BYTE };
    read_metadata(chunk, bytes + header_word(bytes, METADATA_WORD));
    size_t offset = 0;
    int64_t type;
    for (const uint8_t *at; (at = next_record(chunk, &offset, &type));)
        if (type == CONSTANTS)
            index_constants(chunk, at);
    return jfr_chunk_check(chunk, error) ? g_steal_pointer(&chunk) : NULL;
}

void jfr_chunk_close(JfrChunk *chunk)
{
    g_hash_table_unref(chunk->classes_by_id);
    g_ptr_array_unref(chunk->classes);
    g_ptr_array_unref(chunk->strings);
    g_free(chunk);
}

bool jfr_chunk_check(const JfrChunk *chunk, GError **error)
{
    return !chunk->fault || fail(error, "%s", chunk->fault);
}

const JfrHeader *jfr_header(const JfrChunk *chunk)
{
    return &chunk->header;
}

const JfrClass *jfr_class_named(const JfrChunk *chunk, const char *name)
{
    for (guint i = 0; i < chunk->classes->len; i++)
        if (jfr_class_is(chunk->classes->pdata[i], name))
            return chunk->classes->pdata[i];
    return NULL;
}

const JfrClass *jfr_class_with_id(const JfrChunk *chunk, int64_t id)
{
    return g_hash_table_lookup(chunk->classes_by_id, GSIZE_TO_POINTER(id));
}

bool jfr_class_is(const JfrClass *class, const char *name)
{
    return class && strcmp(class->name, name) == 0;
}

bool jfr_next_event(JfrChunk *chunk, size_t *offset, JfrValue *event)
{
    int64_t type;
    while ((event->at = next_record(chunk, offset, &type)))
        if (type != METADATA && type != CONSTANTS && (event->class = jfr_class_with_id(chunk, type)))
            return true;
    return false;
}

/* Moves *at to the field. With no name it is the first. */
static const JfrField *find_field(JfrChunk *chunk, const JfrClass *class, const char *name, const uint8_t **at)
{
    for (guint i = 0; class && i < class->fields->len && take_steps(chunk, 1); i++) {
        const JfrField *field = &g_array_index(class->fields, JfrField, i);
        if (!name || strcmp(field->name, name) == 0)
            return field;
        skip_field(chunk, field, at, 0);
    }
    return NULL;
}

JfrValue jfr_field(JfrChunk *chunk, JfrValue owner, const char *name)
{
    const JfrField *field = find_field(chunk, owner.class, name, &owner.at);
    if (!field || field->is_array)
        return (JfrValue){ 0 };
    return field->is_pooled ? find_constant(field->class, read_number(chunk, &owner.at))
                            : (JfrValue){ field->class, owner.at };
}

int64_t jfr_number(JfrChunk *chunk, JfrValue owner, const char *name)
{
    JfrValue value = jfr_field(chunk, owner, name);
    Encoding encoding = value.class ? value.class->encoding : STRUCTURE;
    return encoding == NUMBER ? (int64_t)read_number(chunk, &value.at)
           : encoding == BYTE ? read_byte(chunk, &value.at)
                              : 0;
}

int64_t jfr_nanoseconds(JfrChunk *chunk, JfrValue owner, const char *name)
{
    __extension__ __int128 nanoseconds =
        (__int128)jfr_number(chunk, owner, name) * SECOND / chunk->header.ticks_a_second;
    return (int64_t)CLAMP(nanoseconds, 0, INT64_MAX);
}

char *jfr_text(JfrChunk *chunk, JfrValue owner, const char *name)
{
    JfrValue value = jfr_field(chunk, owner, name);
    if (value.class && value.class->encoding == STRUCTURE)
        value = jfr_field(chunk, value, NULL);
    return value.class && value.class->encoding == STRING ? read_string(chunk, value.at) : g_strdup("");
}

size_t jfr_first_element(JfrChunk *chunk, JfrValue owner, const char *name, JfrValue *element)
{
    const JfrField *field = find_field(chunk, owner.class, name, &owner.at);
    if (!field || !field->is_array || field->is_pooled)
        return 0;
    uint64_t length = read_number(chunk, &owner.at);
    *element = (JfrValue){ field->class, owner.at };
    return take_steps(chunk, length) ? length : 0;
}

void jfr_next_element(JfrChunk *chunk, JfrValue *element)
{
    skip_value(chunk, element->class, &element->at, 0);
}
