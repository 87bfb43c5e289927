#include "unwind/modules.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "unwind/symbols.h"

#include <string.h>

enum { MAPS_LIMIT = 32 << 20, MODULE_LIMIT = 4096, PATH_COLUMN = 5 };
/* Reading the maps holds a lock of the JVM's address space, so it gets this share of the time at most. */
enum { RESCAN_SHARE = 200 };

struct Modules {
    Memory *memory;
    int maps_fd;
    GPtrArray *loaded, *gone;
    int64_t next_scan;
};

static void module_destroy(void *data)
{
    Module *module = data;
    symbols_destroy(module->symbols);
    g_free(module->path);
    g_free(module->name);
    g_free(module);
}

Modules *modules_create(Memory *memory, int maps_fd)
{
    Modules *modules = g_new0(Modules, 1);
    modules->memory = memory;
    modules->maps_fd = maps_fd;
    modules->loaded = g_ptr_array_new_with_free_func(module_destroy);
    modules->gone = g_ptr_array_new_with_free_func(module_destroy);
    return modules;
}

void modules_destroy(Modules *modules)
{
    g_ptr_array_unref(modules->loaded);
    g_ptr_array_unref(modules->gone);
    g_free(modules);
}

bool modules_have_gone(const Modules *modules)
{
    return modules->gone->len > 0;
}

bool modules_trim(Modules *modules)
{
    bool any = modules_have_gone(modules);
    g_ptr_array_set_size(modules->gone, 0);
    return any;
}

static Module *find_loaded(Modules *modules, uint64_t pc)
{
    uint32_t epoch = memory_epoch(modules->memory);
    for (guint i = 0; i < modules->loaded->len; i++) {
        Module *module = modules->loaded->pdata[i];
        if (!range_holds(module->code, pc))
            continue;
        if (module->epoch == epoch || module_is_in_place(module, modules->memory) || memory_is_gone(modules->memory)) {
            module->epoch = epoch;
            return module;
        }
        g_ptr_array_add(modules->gone, g_ptr_array_steal_index(modules->loaded, i--));
    }
    return NULL;
}

static const char *column_of(const char *line, int column)
{
    while (column-- > 0) {
        line += strcspn(line, " ");
        line += strspn(line, " ");
    }
    return line;
}

/* Returns the module with the executable mapping that holds pc. Its start is the last mapping
 * before that one of the same file's first page. */
static Module *scan_maps(Modules *modules, uint64_t pc)
{
    g_autoptr(GString) maps = descriptor_read_all(modules->maps_fd, MAPS_LIMIT);
    uint64_t base = 0;
    char *rest = maps ? maps->str : NULL;
    const char *path = "";
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        char *dash;
        Range range = { .begin = g_ascii_strtoull(line, &dash, 16) };
        range.end = *dash ? g_ascii_strtoull(dash + 1, NULL, 16) : 0;
        const char *own_path = column_of(line, PATH_COLUMN);
        if (*own_path && g_ascii_strtoull(column_of(line, 2), NULL, 16) == 0 &&
            (strcmp(own_path, path) != 0 || !g_str_has_prefix(column_of(line, 1), "r-x"))) {
            base = range.begin;
            path = own_path;
        }
        if (!range_holds(range, pc))
            continue;
        Module *module = g_new0(Module, 1);
        if (*path && strcmp(own_path, path) == 0 && module_read(module, modules->memory, base, path) &&
            range_holds(module->code, pc))
            return module;
        module_destroy(module);
        return NULL;
    }
    return NULL;
}

Module *modules_find(Modules *modules, uint64_t pc)
{
    Module *module = find_loaded(modules, pc);
    if (module || modules->loaded->len >= MODULE_LIMIT || clock_now() < modules->next_scan ||
        !memory_read(modules->memory, pc, &(uint8_t){ 0 }, 1))
        return module;
    int64_t began = clock_now();
    module = scan_maps(modules, pc);
    if (module)
        g_ptr_array_add(modules->loaded, module);
    else
        modules->next_scan = began + (clock_now() - began) * RESCAN_SHARE;
    return module;
}
