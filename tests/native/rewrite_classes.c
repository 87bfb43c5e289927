/* Puts a probe into every method of the class files on stdin, and writes them to stdout. Each file follows its length,
 * in four bytes. stderr gets a line for each method that has code: "probed", or why not. */
#include "base/descriptor.h"
#include "bytecode/probe_class.h"

#include <stdio.h>
#include <unistd.h>

enum { INPUT_LIMIT = 512 << 20 };

static GBytes *probe_all(const ClassFile *file, GString *verdicts)
{
    g_autofree uint32_t *keys = g_new(uint32_t, file->methods->len + 1);
    g_autofree const char **refusals = g_new(const char *, file->methods->len + 1);
    for (guint i = 0; i < file->methods->len; i++)
        keys[i] = i + 1;
    GBytes *rewritten = probe_class_add_calls(file, keys, refusals);
    for (guint i = 0; i < file->methods->len; i++)
        if (class_file_method(file, i)->code.at)
            g_string_append_printf(verdicts, "%s\n", refusals[i] ? refusals[i] : "probed");
    return rewritten;
}

int main(void)
{
    g_autoptr(GBytes) input = g_string_free_to_bytes(descriptor_read_all(STDIN_FILENO, INPUT_LIMIT));
    g_autoptr(GByteArray) out = g_byte_array_new();
    g_autoptr(GString) verdicts = g_string_new(NULL);
    for (ByteReader reader = bytes_reader(input); bytes_left(reader) > 0 && !reader.failed;) {
        ByteReader next = take_bytes(&reader, take_number(&reader, 4));
        g_autoptr(GBytes) bytes = g_bytes_new_static(next.at, bytes_left(next));
        g_autoptr(GError) error = NULL;
        g_autoptr(ClassFile) file = class_file_parse(bytes, &error);
        g_assert_no_error(error);
        g_autoptr(GBytes) rewritten = probe_all(file, verdicts);
        put_number(out, 4, g_bytes_get_size(rewritten));
        put_bytes(out, bytes_reader(rewritten));
    }
    return fputs(verdicts->str, stderr) < 0 || fwrite(out->data, 1, out->len, stdout) != out->len;
}
