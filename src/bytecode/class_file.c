#include "bytecode/class_file.h"

#include "base/error.h"

#define MAGIC 0xcafebabe

enum { CONSTANT_LONG = 5, CONSTANT_DOUBLE };

ByteReader class_file_constant(const ClassFile *file, uint32_t index, uint8_t tag)
{
    uint32_t place = index < file->constant_count ? file->constants[index] : 0;
    return (ByteReader){ file->data + place + 1, file->data + file->constants_end,
                         place == 0 || file->data[place] != tag };
}

static ByteReader text_bytes(const ClassFile *file, uint32_t index)
{
    ByteReader constant = class_file_constant(file, index, CONSTANT_TEXT);
    return take_bytes(&constant, take_number(&constant, 2));
}

char *class_file_text(const ClassFile *file, uint32_t index)
{
    ByteReader text = text_bytes(file, index);
    return g_strndup((const char *)text.at, bytes_left(text));
}

bool class_file_text_is(const ClassFile *file, uint32_t index, const char *text)
{
    ByteReader own = text_bytes(file, index);
    return bytes_left(own) == strlen(text) && memcmp(own.at, text, strlen(text)) == 0;
}

void put_text_constant(GByteArray *out, const char *text)
{
    put_number(out, 1, CONSTANT_TEXT);
    put_number(out, 2, strlen(text));
    g_byte_array_append(out, (const guint8 *)text, (guint)strlen(text));
}

char *class_file_own_name(const ClassFile *file)
{
    ByteReader class = class_file_constant(file, file->this_class, CONSTANT_CLASS);
    return class_file_text(file, take_number(&class, 2));
}

const ClassMethod *class_file_find_field(const ClassFile *file, const char *name)
{
    for (guint i = 0; i < file->fields->len; i++)
        if (strcmp(g_array_index(file->fields, ClassMethod, i).name, name) == 0)
            return &g_array_index(file->fields, ClassMethod, i);
    return NULL;
}

bool class_file_mentions(const ClassFile *file, const char *part)
{
    return memmem(file->data, file->constants_end, part, strlen(part)) != NULL;
}

GBytes *class_file_rename(GBytes *bytes, const char *const *pairs)
{
    enum { TEXT_HEAD_BYTES = 3 };
    g_autoptr(ClassFile) file = class_file_parse(bytes, NULL);
    GByteArray *out = g_byte_array_new();
    size_t copied = 0;
    for (uint16_t index = 1; index < file->constant_count; index++) {
        g_autofree char *text = class_file_text(file, index);
        g_autoptr(GString) renamed = g_string_new(text);
        for (const char *const *pair = pairs; *pair; pair += 2)
            g_string_replace(renamed, pair[0], pair[1], 0);
        if (strcmp(renamed->str, text) == 0)
            continue;
        g_byte_array_append(out, file->data + copied, (guint)(file->constants[index] - copied));
        copied = file->constants[index] + TEXT_HEAD_BYTES + strlen(text);
        put_text_constant(out, renamed->str);
    }
    return g_byte_array_free_to_bytes(g_byte_array_append(out, file->data + copied, (guint)(file->length - copied)));
}

static void parse_constants(ClassFile *file, ByteReader *reader)
{
    static const uint8_t lengths[] = { [3] = 4, 4, 8, 8, 2, 2, 4, 4, 4, 4, [15] = 3, 2, 4, 4, 2, 2 };
    file->constant_count = (uint16_t)take_number(reader, 2);
    file->constants = g_new0(uint32_t, file->constant_count + 1U);
    for (uint32_t index = 1; index < file->constant_count && !reader->failed; index++) {
        file->constants[index] = (uint32_t)(reader->at - file->data);
        uint32_t tag = take_number(reader, 1), length = tag < G_N_ELEMENTS(lengths) ? lengths[tag] : 0;
        reader->failed |= length == 0 && tag != CONSTANT_TEXT;
        take_bytes(reader, tag == CONSTANT_TEXT ? take_number(reader, 2) : length);
        index += tag == CONSTANT_LONG || tag == CONSTANT_DOUBLE;
    }
    reader->failed |= file->constant_count == 0;
    file->constants_end = (size_t)(reader->at - file->data);
}

/* The JDK's marks have no elements, so a search for their index is all but exact, and errs on the safe side. */
static bool marks_intrinsic(const ClassFile *file, ByteReader annotations)
{
    for (; bytes_left(annotations) >= 4; annotations.at++) {
        ByteReader candidate = annotations;
        uint32_t index = take_number(&candidate, 2);
        if (take_number(&candidate, 2) == 0 &&
            (class_file_text_is(file, index, "Ljdk/internal/vm/annotation/IntrinsicCandidate;") ||
             class_file_text_is(file, index, "Ljdk/internal/HotSpotIntrinsicCandidate;")))
            return true;
    }
    return false;
}

static ClassMethod parse_member(const ClassFile *file, ByteReader *reader)
{
    ClassMethod member = { .access = (uint16_t)take_number(reader, 2) };
    member.name = class_file_text(file, take_number(reader, 2));
    member.descriptor = class_file_text(file, take_number(reader, 2));
    for (uint32_t count = take_number(reader, 2); count > 0 && !reader->failed; count--) {
        uint32_t name = take_number(reader, 2);
        ByteReader content = take_bytes(reader, take_number(reader, 4));
        if (class_file_text_is(file, name, "Code"))
            member.code = content;
        else if (class_file_text_is(file, name, "RuntimeVisibleAnnotations"))
            member.intrinsic = marks_intrinsic(file, content);
    }
    return member;
}

static void clear_method(void *element)
{
    g_free(((ClassMethod *)element)->name);
    g_free(((ClassMethod *)element)->descriptor);
}

static GArray *parse_members(const ClassFile *file, ByteReader *reader)
{
    GArray *members = g_array_new(FALSE, FALSE, sizeof(ClassMethod));
    g_array_set_clear_func(members, clear_method);
    for (uint32_t count = take_number(reader, 2); count > 0 && !reader->failed; count--) {
        ClassMethod member = parse_member(file, reader);
        g_array_append_val(members, member);
    }
    return members;
}

ClassFile *class_file_parse(GBytes *bytes, GError **error)
{
    g_autoptr(ClassFile) file = g_new0(ClassFile, 1);
    file->bytes = g_bytes_ref(bytes);
    file->data = g_bytes_get_data(bytes, &file->length);
    ByteReader reader = bytes_reader(bytes);
    if (take_number(&reader, 4) != MAGIC) {
        fail(error, "it is no class file");
        return NULL;
    }
    file->version = (uint16_t)take_number(&reader, 4);
    parse_constants(file, &reader);
    file->this_class = (uint16_t)take_number(&reader, 4);
    take_number(&reader, 2);
    take_bytes(&reader, (size_t)take_number(&reader, 2) * 2);
    file->fields = parse_members(file, &reader);
    file->methods = parse_members(file, &reader);
    if (reader.failed)
        fail(error, "its class file is damaged, or of a newer form");
    return reader.failed ? NULL : g_steal_pointer(&file);
}

void class_file_destroy(ClassFile *file)
{
    g_bytes_unref(file->bytes);
    g_clear_pointer(&file->fields, g_array_unref);
    g_clear_pointer(&file->methods, g_array_unref);
    g_free(file->constants);
    g_free(file);
}
