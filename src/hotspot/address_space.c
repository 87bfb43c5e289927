#include "hotspot/address_space.h"

#include "base/descriptor.h"

#include <string.h>
#include <unistd.h>

#define PRESENT (UINT64_C(1) << 63)
#define OF_A_FILE (UINT64_C(1) << 61)
/* A page that has only been read is present too, but is the kernel's one page of zeros. */
#define EXCLUSIVE (UINT64_C(1) << 56)

enum { MAPS_LIMIT = 32 << 20, COLUMNS_BEFORE_PATH = 4, NO_KIND = -1 };

static int kind_of(const char *rights, const char *path)
{
    if (rights[0] != 'r')
        return NO_KIND;
    if (strstr(path, "java_heap"))
        return MAPPING_HEAP_FILE;
    if (strcmp(path, "[heap]") == 0)
        return MAPPING_BREAK;
    if (strcmp(path, "[stack]") == 0)
        return MAPPING_FIRST_STACK;
    if (!*path || g_str_has_prefix(path, "[anon:"))
        return MAPPING_ANONYMOUS;
    return *path == '/' && g_str_has_prefix(rights + 2, "-p") ? MAPPING_PRIVATE_FILE : NO_KIND;
}

GArray *address_space_list(int maps)
{
    GArray *list = g_array_new(FALSE, FALSE, sizeof(Mapping));
    g_autoptr(GString) text = descriptor_read_all(maps, MAPS_LIMIT);
    char *rest = text ? text->str : NULL;
    for (char *line; (line = strsep(&rest, "\n")) && *line;) {
        Range range = { .begin = g_ascii_strtoull(line, &line, 16) };
        range.end = *line ? g_ascii_strtoull(line + 1, &line, 16) : 0;
        const char *rights = line += strspn(line, " ");
        for (int column = 0; column < COLUMNS_BEFORE_PATH; column++) {
            line += strcspn(line, " ");
            line += strspn(line, " ");
        }
        int kind = strlen(rights) >= strlen("rw-p") ? kind_of(rights, line) : NO_KIND;
        /* The file is read in pieces while it changes, so a mapping can come twice. */
        range.begin = MAX(range.begin, list->len ? g_array_index(list, Mapping, list->len - 1).range.end : 0);
        if (kind != NO_KIND && range.begin < range.end)
            g_array_append_vals(list, &(Mapping){ range, (MappingKind)kind }, 1);
    }
    return list;
}

uint64_t page_bytes(void)
{
    return (uint64_t)getpagesize();
}

static int64_t count_pages(PageMap *map, Range range, uint64_t mask, uint64_t wanted)
{
    uint64_t bytes = page_bytes(), count = 0;
    for (uint64_t page = range.begin / bytes, end = range.end / bytes; page < end; page++) {
        if (map->block != page / PAGE_MAP_BLOCK + 1) {
            map->block = page / PAGE_MAP_BLOCK + 1;
            map->progress.call(map->progress.context);
            if (pread(map->fd, map->entries, sizeof map->entries, (off_t)((map->block - 1) * sizeof map->entries)) !=
                sizeof map->entries)
                memset(map->entries, 0, sizeof map->entries);
        }
        count += (map->entries[page % PAGE_MAP_BLOCK] & mask) == wanted;
    }
    return (int64_t)(count * bytes);
}

int64_t page_map_anonymous(PageMap *map, Range range)
{
    return count_pages(map, range, PRESENT | OF_A_FILE | EXCLUSIVE, PRESENT | EXCLUSIVE);
}

int64_t page_map_of_files(PageMap *map, Range range)
{
    return count_pages(map, range, PRESENT | OF_A_FILE, PRESENT | OF_A_FILE);
}
