#include "unwind/modules.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/text.h"
#include "unwind/symbols.h"

#include <elf.h>
#include <string.h>

enum { MAPS_LIMIT = 32 << 20, MODULE_LIMIT = 4096, PROGRAM_HEADER_LIMIT = 64, PATH_COLUMN = 5 };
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

static uint64_t hash_head(Memory *memory, uint64_t base)
{
    uint8_t head[MODULE_HEAD_BYTES];
    return memory_read(memory, base, head, sizeof head) ? text_hash(0, head, sizeof head) : 0;
}

static bool read_headers(Memory *memory, Module *module)
{
    Elf64_Ehdr header;
    if (!memory_read(memory, module->base, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    module->code = (Range){ UINT64_MAX, 0 };
    bool placed = false;
    for (uint64_t i = 0; i < MIN(header.e_phnum, PROGRAM_HEADER_LIMIT); i++) {
        Elf64_Phdr segment;
        if (!memory_read(memory, module->base + header.e_phoff + i * sizeof segment, &segment, sizeof segment))
            return false;
        if (segment.p_type == PT_LOAD && !placed) {
            module->bias = module->base - (segment.p_vaddr - segment.p_offset);
            placed = true;
        }
        uint64_t address = module->bias + segment.p_vaddr;
        if (segment.p_type == PT_LOAD)
            module->end = MAX(module->end, address + segment.p_memsz);
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            module->code =
                (Range){ MIN(module->code.begin, address), MAX(module->code.end, address + segment.p_memsz) };
        else if (segment.p_type == PT_GNU_EH_FRAME)
            module->eh_frame_header = address;
        else if (segment.p_type == PT_DYNAMIC)
            module->dynamic = address;
    }
    module->head_hash = hash_head(memory, module->base);
    return true;
}

static Module *find_loaded(Modules *modules, uint64_t pc)
{
    uint32_t epoch = memory_epoch(modules->memory);
    for (guint i = 0; i < modules->loaded->len; i++) {
        Module *module = modules->loaded->pdata[i];
        if (!range_holds(module->code, pc))
            continue;
        if (module->epoch == epoch || hash_head(modules->memory, module->base) == module->head_hash ||
            memory_is_gone(modules->memory)) {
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
    Module found = { 0 };
    char *rest = maps ? maps->str : NULL;
    const char *path = "";
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        char *dash;
        Range range = { .begin = g_ascii_strtoull(line, &dash, 16) };
        range.end = *dash ? g_ascii_strtoull(dash + 1, NULL, 16) : 0;
        const char *own_path = column_of(line, PATH_COLUMN);
        if (*own_path && g_ascii_strtoull(column_of(line, 2), NULL, 16) == 0 &&
            (strcmp(own_path, path) != 0 || !g_str_has_prefix(column_of(line, 1), "r-x"))) {
            found.base = range.begin;
            path = own_path;
        }
        if (!range_holds(range, pc))
            continue;
        if (!*path || strcmp(own_path, path) != 0 || !read_headers(modules->memory, &found) ||
            !range_holds(found.code, pc))
            return NULL;
        found.path = g_strdup(path);
        found.epoch = memory_epoch(modules->memory);
        return g_memdup2(&found, sizeof found);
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
