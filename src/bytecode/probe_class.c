#include "bytecode/probe_class.h"

#include "base/embedded.h"
#include "base/text.h"
#include "bytecode/rewriter.h"

EMBEDDED(probe_class);

G_STATIC_ASSERT(sizeof(ProbeSlot) == 512);

GBytes *boot_class_file(const void *file, size_t bytes, bool modular)
{
    static const char *const renames[] = { "sun/misc/", "jdk/internal/misc/", "compareAndSwap", "compareAndSet", NULL };
    g_autoptr(GBytes) original = g_bytes_new_static(file, bytes);
    return modular ? class_file_rename(original, renames) : g_steal_pointer(&original);
}

GBytes *probe_class_file(bool modular)
{
    return boot_class_file(probe_class, EMBEDDED_BYTES(probe_class), modular);
}

static void choose_probe(guint method, Insertion *insertion, void *keys)
{
    Step key = { STEP_INTEGER, ((const uint32_t *)keys)[method] };
    if (key.number)
        *insertion = (Insertion){
            { { STEP_CALL, 0, "spent", PROBE_CLASS, "()J" },
              { STEP_KEEP, 0 },
              { STEP_CALL, 0, "nanoTime", "java/lang/System", "()J" },
              { STEP_KEEP, 1 } },
            { { STEP_KEPT, 0 }, { STEP_KEPT, 1 }, key, { STEP_CALL, 0, "returned", PROBE_CLASS, "(JJI)V" } },
            { { STEP_KEPT, 0 }, { STEP_KEPT, 1 }, key, { STEP_CALL, 0, "threw", PROBE_CLASS, "(JJI)V" } },
        };
}

GBytes *probe_class_add_calls(const ClassFile *file, uint32_t *keys, const char **refusals)
{
    return rewriter_insert(file, choose_probe, keys, refusals);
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
