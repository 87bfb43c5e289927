/* class_file.h: where the parts of a class file are. The file may be anything.
 * Ownership: a ClassFile holds the bytes, and its readers point into them.
 * Threads: one at a time.
 * Memory: in proportion to the file. */
#pragma once

#include "bytecode/bytes.h"

enum {
    CONSTANT_TEXT = 1,
    CONSTANT_INTEGER = 3,
    CONSTANT_CLASS = 7,
    CONSTANT_STRING,
    CONSTANT_FIELD,
    CONSTANT_METHOD,
    CONSTANT_NAME_AND_TYPE = 12,
};
enum { ACCESS_STATIC = 0x8, ACCESS_BRIDGE = 0x40, ACCESS_NATIVE = 0x100 };

typedef struct {
    uint16_t access;
    char *name, *descriptor; /* as in the file */
    ByteReader code;         /* the attribute's content; at is NULL if there is none */
    bool intrinsic;
} ClassMethod;

typedef struct {
    GBytes *bytes;
    const uint8_t *data;
    size_t length, constants_end;
    uint16_t version, constant_count, this_class;
    uint32_t *constants;      /* the place of each one's tag, or 0 */
    GArray *fields, *methods; /* of ClassMethod; a field has no code */
} ClassFile;

ClassFile *class_file_parse(GBytes *bytes, GError **error);
void class_file_destroy(ClassFile *file);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ClassFile, class_file_destroy)

/* What follows the tag. It has failed unless the constant has that tag. */
ByteReader class_file_constant(const ClassFile *file, uint32_t index, uint8_t tag);
char *class_file_text(const ClassFile *file, uint32_t index); /* "" unless it is a text */
bool class_file_text_is(const ClassFile *file, uint32_t index, const char *text);
char *class_file_own_name(const ClassFile *file);
const ClassMethod *class_file_find_field(const ClassFile *file, const char *name); /* or NULL */
bool class_file_mentions(const ClassFile *file, const char *part);                 /* in any of its texts */
/* A copy in whose texts each of some names, which end with NULL, is replaced by the one that follows it. */
GBytes *class_file_rename(GBytes *bytes, const char *const *pairs);
void put_text_constant(GByteArray *out, const char *text);

static inline const ClassMethod *class_file_method(const ClassFile *file, guint index)
{
    return &g_array_index(file->methods, ClassMethod, index);
}
