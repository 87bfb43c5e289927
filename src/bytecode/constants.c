#include "bytecode/rewriting.h"

/* Takes the key, which names the constant. Returns where to put it if it is new. */
static GByteArray *enter(Constants *constants, char *key, uint32_t *index)
{
    *index = GPOINTER_TO_UINT(g_hash_table_lookup(constants->indices, key));
    if (*index) {
        g_free(key);
        return NULL;
    }
    *index = constants->count++;
    g_hash_table_insert(constants->indices, key, GUINT_TO_POINTER(*index));
    return constants->bytes;
}

static uint32_t constant_of_number(Constants *constants, uint8_t tag, size_t length, uint32_t number)
{
    uint32_t index;
    GByteArray *out = enter(constants, g_strdup_printf("%u %u", tag, number), &index);
    if (out) {
        put_number(out, 1, tag);
        put_number(out, length, number);
    }
    return index;
}

uint32_t constants_text(Constants *constants, const char *text)
{
    uint32_t index;
    GByteArray *out = enter(constants, g_strconcat("=", text, NULL), &index);
    if (out)
        put_text_constant(out, text);
    return index;
}

uint32_t constants_class(Constants *constants, const char *name)
{
    return constant_of_number(constants, CONSTANT_CLASS, 2, constants_text(constants, name));
}

static uint32_t constant_of_member(Constants *constants, uint8_t tag, uint32_t owner, const char *name,
                                   const char *descriptor)
{
    uint32_t name_index = constants_text(constants, name);
    uint32_t typed = constant_of_number(constants, CONSTANT_NAME_AND_TYPE, 4,
                                        name_index << 16 | constants_text(constants, descriptor));
    return constant_of_number(constants, tag, 4, owner << 16 | typed);
}

uint32_t constants_method(Constants *constants, const char *class_name, const char *name, const char *descriptor)
{
    return constant_of_member(constants, CONSTANT_METHOD, constants_class(constants, class_name), name, descriptor);
}

uint32_t constants_own_field(Constants *constants, const ClassMethod *field)
{
    return constant_of_member(constants, CONSTANT_FIELD, constants->file->this_class, field->name, field->descriptor);
}

uint32_t constants_string(Constants *constants, const char *text)
{
    return constant_of_number(constants, CONSTANT_STRING, 2, constants_text(constants, text));
}

uint32_t constants_integer(Constants *constants, uint32_t value)
{
    return constant_of_number(constants, CONSTANT_INTEGER, 4, value);
}
