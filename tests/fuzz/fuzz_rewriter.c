/* The input is a class file. What the rewriter makes of it must be one too, with the same methods. */
#include "bytecode/instructions.h"
#include "bytecode/probe_class.h"

static void check_instructions(ByteReader attribute)
{
    take_number(&attribute, 4);
    ByteReader code = take_bytes(&attribute, take_number(&attribute, 4));
    g_assert_false(code.failed);
    for (uint32_t place = 0, length; place < bytes_left(code); place += length)
        g_assert_true((length = instruction_length(code, place)) > 0);
}

static void check_method(const ClassMethod *before, const ClassMethod *after, bool probed)
{
    size_t length = bytes_left(before->code);
    if (probed)
        check_instructions(after->code);
    else
        g_assert_true(bytes_left(after->code) == length &&
                      (length == 0 || memcmp(before->code.at, after->code.at, length) == 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    g_autoptr(ClassFile) file = class_file_parse(bytes, NULL);
    if (!file)
        return 0;
    guint count = file->methods->len;
    g_autofree uint32_t *keys = g_new(uint32_t, count + 1);
    g_autofree const char **refusals = g_new(const char *, count + 1);
    for (guint i = 0; i < count; i++)
        keys[i] = (i + size) % 8 ? i + 1 : 0;
    g_autoptr(GBytes) rewritten = probe_class_add_calls(file, keys, refusals);
    g_autoptr(ClassFile) again = class_file_parse(rewritten, NULL);
    g_assert_true(again && again->methods->len == count);
    for (guint i = 0; i < count; i++)
        check_method(class_file_method(file, i), class_file_method(again, i), keys[i] && !refusals[i]);
    return 0;
}
