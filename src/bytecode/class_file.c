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

ClassFile *class_file_parse(GBytes *bytes, GError **error)
{
    g_autoptr(ClassFile) file = g_new0(ClassFile, 1);
    file->bytes = g_bytes_ref(bytes);
    file->data = g_bytes_get_data(bytes, &file->length);
    file->methods = g_array_new(FALSE, FALSE, sizeof(ClassMethod));
    g_array_set_clear_func(file->methods, clear_method);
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
    for (uint32_t fields = take_number(&reader, 2); fields > 0 && !reader.failed; fields--) {
        ClassMethod field = parse_member(file, &reader);
        clear_method(&field);
    }
    for (uint32_t methods = take_number(&reader, 2); methods > 0 && !reader.failed; methods--) {
        ClassMethod method = parse_member(file, &reader);
        g_array_append_val(file->methods, method);
    }
    if (reader.failed)
        fail(error, "its class file is damaged, or of a newer form");
    return reader.failed ? NULL : g_steal_pointer(&file);
}

void class_file_destroy(ClassFile *file)
{
    g_bytes_unref(file->bytes);
    g_array_unref(file->methods);
    g_free(file->constants);
    g_free(file);
}
