#include "hotspot/vm_facts.h"

#include "base/text.h"

#include <string.h>

enum { FLAG_LIMIT = 8192, ARGUMENT_LIMIT = 4096, TEXT_LIMIT = 4096, ORIGIN_MASK = 15 };

BooleanFlag vm_flag(Memory *memory, const Layout *layout, const char *name)
{
    uint64_t flags = memory_word(memory, layout->flags), count = field_value(memory, 0, layout->flag_count);
    for (uint64_t i = 0; i < MIN(count, FLAG_LIMIT); i++) {
        uint64_t flag = flags + i * layout->flag_bytes;
        g_autofree char *own_name =
            memory_string(memory, memory_word(memory, flag + layout->flag_name), strlen(name) + 1);
        if (g_strcmp0(own_name, name) == 0) {
            uint64_t address = memory_word(memory, flag + layout->flag_address);
            return (BooleanFlag){ address, memory_number(memory, address, 1) != 0,
                                  (field_value(memory, flag, layout->flag_origin) & ORIGIN_MASK) == 0 };
        }
    }
    return (BooleanFlag){ 0 };
}

const char *vm_archiving_flag(Memory *memory, const Layout *layout)
{
    /* -XX:+AutoCreateSharedArchive sets ArchiveClassesAtExit if its archive is missing or stale. */
    static const char *const paths[] = { "AOTCacheOutput", "AOTConfiguration", "ArchiveClassesAtExit",
                                         "DumpLoadedClassList" };
    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++)
        if (memory_word(memory, vm_flag(memory, layout, paths[i]).address))
            return paths[i];
    return vm_flag(memory, layout, "RecordDynamicDumpInfo").value ? "RecordDynamicDumpInfo" : NULL;
}

int64_t vm_heap_limit(Memory *memory, const Layout *layout)
{
    return (int64_t)(memory_word(memory, vm_flag(memory, layout, "MaxHeapSize").address) & INT64_MAX);
}

char *vm_java_version(Memory *memory, const Layout *layout)
{
    g_autofree char *release = memory_string(memory, memory_word(memory, layout->release), 64);
    if (!release)
        return NULL;
    release[strcspn(release, "+-")] = '\0';
    /* Java 8's VM calls itself 25.<update>. */
    if (!present(layout->security_version) && g_str_has_prefix(release, "25.")) {
        char *update = g_steal_pointer(&release);
        release = g_strconcat("1.8.0_", update + strlen("25."), NULL);
        g_free(update);
    }
    return text_from_java(release, strlen(release));
}

char *vm_property(Memory *memory, const Layout *layout, const char *name)
{
    g_autofree char *prefix = g_strconcat("-D", name, "=", NULL);
    uint64_t arguments = memory_word(memory, layout->arguments);
    uint64_t count = field_value(memory, 0, layout->argument_count);
    for (uint64_t i = MIN(count, ARGUMENT_LIMIT); i-- > 0;) {
        uint64_t argument = memory_word(memory, arguments + i * sizeof(uint64_t));
        g_autofree char *start = memory_string(memory, argument, strlen(prefix));
        if (g_strcmp0(start, prefix) == 0)
            return memory_string(memory, argument + strlen(prefix), TEXT_LIMIT);
    }
    return NULL;
}
