#include "bytecode/probe_class.h"

#include "base/embedded.h"
#include "base/text.h"
#include "bytecode/class_file.h"

#include <string.h>

EMBEDDED(probe_class);

G_STATIC_ASSERT(sizeof(ProbeSlot) == 512);

GBytes *probe_class_file(bool modular)
{
    g_autoptr(GBytes) original = g_bytes_new_static(probe_class, EMBEDDED_BYTES(probe_class));
    g_autoptr(ClassFile) file = class_file_parse(original, NULL);
    GByteArray *out = g_byte_array_new();
    size_t copied = 0;
    for (uint16_t index = 1; index < file->constant_count && modular; index++) {
        g_autofree char *text = class_file_text(file, index);
        g_autoptr(GString) renamed = g_string_new(text);
        if (!g_string_replace(renamed, "sun/misc/", "jdk/internal/misc/", 0) &&
            !g_string_replace(renamed, "compareAndSwap", "compareAndSet", 0))
            continue;
        g_byte_array_append(out, file->data + copied, (guint)(file->constants[index] - copied));
        copied = file->constants[index] + 3 + strlen(text);
        put_text_constant(out, renamed->str);
    }
    return g_byte_array_free_to_bytes(g_byte_array_append(out, file->data + copied, (guint)(file->length - copied)));
}

bool probe_class_depends_on(const char *name)
{
    static const char *const patterns[] = {
        "java/lang/Sidelight*", "java/lang/Object",  "java/lang/System",   "java/lang/Long",
        "java/lang/Integer",    "java/lang/Class",   "java/lang/*Thread*", "java/lang/ref/*",
        "java/lang/invoke/*",   "java/util/Objects", "jdk/internal/*",     "sun/misc/*",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (text_matches(patterns[i], name))
            return true;
    return false;
}
