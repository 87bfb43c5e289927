#include "hotspot/residency.h"

#include "base/clock.h"
#include "base/descriptor.h"

#include <string.h>

#define LARGEST_UNKNOWN (UINT64_C(16) << 30)
#define TIME_FOR_ATTEMPTS (300 * MILLISECOND)

enum {
    ARENA_BYTES = 64 << 20, /* glibc's further arenas are aligned to their size */
    LARGEST_ARENA_HEADER = 64,
    CHUNK_IS_MAPPED = 2,
    PAGES_TO_PROBE = 64,
    ATTEMPTS = 3,
    STEADY_FRACTION = 100,
    LARGEST_LIBRARY_DATA = 256 << 20,
};

typedef struct {
    Memory *memory;
    const GArray *ranges;
    guint next_range;
    int64_t *regions;
    GArray *heap; /* of Range */
    int64_t heap_in_file;
    bool has_skipped;
    PageMap pages;
} Scan;

ResidentBytes residency_total(int proc)
{
    g_autoptr(GString) text = descriptor_read_file(proc, "statm", 256);
    char *at = text ? strchr(text->str, ' ') : NULL;
    int64_t all = at ? g_ascii_strtoll(at, &at, 10) : 0, of_files = at ? g_ascii_strtoll(at, NULL, 10) : 0;
    return (ResidentBytes){ all * (int64_t)page_bytes(), MIN(of_files, all) * (int64_t)page_bytes() };
}

/* The length of the arena or of the large chunk of glibc's that begins there, or 0. */
static uint64_t malloc_bytes_at(Scan *scan, Range rest)
{
    uint64_t words[4], page = page_bytes(), room = rest.end - rest.begin;
    if (!memory_read_afresh(scan->memory, rest.begin, words, sizeof words))
        return 0;
    if (words[0] == 0 && words[1] % page == CHUNK_IS_MAPPED && words[1] - CHUNK_IS_MAPPED <= room)
        return words[1] - CHUNK_IS_MAPPED;
    bool is_arena = rest.begin % ARENA_BYTES == 0 && words[0] % ARENA_BYTES - 1 < LARGEST_ARENA_HEADER &&
                    words[1] % ARENA_BYTES == 0 && (words[2] | words[3]) % page == 0 && words[2] > 0 &&
                    words[2] <= words[3] && words[3] <= ARENA_BYTES;
    return is_arena ? MIN(words[3], room) : 0;
}

/* The kernel joins neighbours into one mapping, so malloc's memory may begin a little way into it. */
static void scan_unknown(Scan *scan, Range rest)
{
    for (int probes = 0; rest.begin < rest.end;) {
        Range step = { rest.begin, rest.begin + page_bytes() };
        bool is_probed =
            (probes < PAGES_TO_PROBE || rest.begin % ARENA_BYTES == 0) && page_map_anonymous(&scan->pages, step) > 0;
        uint64_t bytes = is_probed ? malloc_bytes_at(scan, rest) : 0;
        probes = bytes ? 0 : probes + is_probed;
        if (bytes)
            step.end = rest.begin + bytes;
        else if (probes >= PAGES_TO_PROBE)
            step.end = MIN(rest.end, (rest.begin / ARENA_BYTES + 1) * ARENA_BYTES);
        scan->regions[bytes ? REGION_MALLOC : REGION_OTHER] += page_map_anonymous(&scan->pages, step);
        rest.begin = step.end;
    }
}

static void scan_piece(Scan *scan, MappingKind kind, Range piece, const VmRange *known)
{
    if (known && known->region == REGION_JAVA_HEAP)
        g_array_append_vals(scan->heap, &piece, 1);
    else if (known)
        scan->regions[known->region] += page_map_anonymous(&scan->pages, piece);
    else if (kind == MAPPING_ANONYMOUS && piece.end - piece.begin > LARGEST_UNKNOWN)
        scan->has_skipped = true;
    else if (kind == MAPPING_ANONYMOUS)
        scan_unknown(scan, piece);
    else if (kind == MAPPING_BREAK || kind == MAPPING_FIRST_STACK)
        scan->regions[kind == MAPPING_BREAK ? REGION_MALLOC : REGION_THREAD_STACKS] +=
            page_map_anonymous(&scan->pages, piece);
    else if (piece.end - piece.begin <= LARGEST_LIBRARY_DATA)
        scan->regions[REGION_MAPPED_FILES] += page_map_anonymous(&scan->pages, piece);
}

static void scan_mapping(Scan *scan, Mapping mapping)
{
    if (mapping.kind == MAPPING_HEAP_FILE) {
        scan->heap_in_file += page_map_of_files(&scan->pages, mapping.range);
        return;
    }
    for (Range rest = mapping.range; rest.begin < rest.end;) {
        const VmRange *next =
            scan->next_range < scan->ranges->len ? &g_array_index(scan->ranges, VmRange, scan->next_range) : NULL;
        if (next && next->range.end <= rest.begin) {
            scan->next_range++;
            continue;
        }
        bool is_known = next && next->range.begin <= rest.begin;
        Range piece = { rest.begin, MIN(rest.end, !next ? rest.end : is_known ? next->range.end : next->range.begin) };
        scan_piece(scan, mapping.kind, piece, is_known ? next : NULL);
        rest.begin = piece.end;
    }
}

/* Returns what is still owed. */
static int64_t move(int64_t regions[REGION_COUNT], Region from, Region to, int64_t bytes)
{
    int64_t moved = CLAMP(bytes, 0, regions[from]);
    regions[from] -= moved;
    regions[to] += moved;
    return bytes - moved;
}

/* The heap is the anonymous memory that is nowhere else. Only if something was skipped is it looked at page by page. */
static int64_t most_of_heap(Scan *scan)
{
    int64_t bytes = 0;
    for (guint i = 0; i < scan->heap->len; i++) {
        Range piece = g_array_index(scan->heap, Range, i);
        bytes += scan->has_skipped ? page_map_anonymous(&scan->pages, piece) : (int64_t)(piece.end - piece.begin);
    }
    return bytes;
}

static void add_the_rest(Scan *scan, ResidentBytes total)
{
    int64_t *regions = scan->regions, found = 0, most = most_of_heap(scan);
    for (Region region = 0; region < REGION_COUNT; region++)
        found += regions[region];
    int64_t rest = total.all - total.of_files - found;
    regions[REGION_OTHER] += MAX(rest, 0);
    regions[REGION_MAPPED_FILES] += total.of_files;
    if (scan->heap_in_file > 0)
        move(regions, REGION_MAPPED_FILES, REGION_JAVA_HEAP, scan->heap_in_file);
    else if (found > 0) /* or the kernel does not tell which pages are resident */
        move(regions, REGION_OTHER, REGION_JAVA_HEAP, MIN(rest, most));
}

static ResidentBytes scan_all(const ResidencySources *sources, int64_t regions[REGION_COUNT])
{
    g_autoptr(GArray) ranges = vm_ranges_with_stacks(sources->vm, sources->fixed_ranges);
    g_autoptr(GArray) mappings = address_space_list(sources->maps);
    g_autoptr(GArray) heap = g_array_new(FALSE, FALSE, sizeof(Range));
    g_autofree Scan *scan = g_new0(Scan, 1);
    scan->heap = heap;
    scan->pages.progress = sources->progress;
    scan->memory = sources->vm->memory;
    scan->ranges = ranges;
    scan->regions = memset(regions, 0, REGION_COUNT * sizeof *regions);
    scan->pages.fd = sources->pagemap;
    for (guint i = 0; i < mappings->len; i++)
        scan_mapping(scan, g_array_index(mappings, Mapping, i));
    ResidentBytes total = residency_total(sources->proc);
    add_the_rest(scan, total);
    return mappings->len > 0 ? total : (ResidentBytes){ 0 };
}

bool residency_by_region(const ResidencySources *sources, int64_t regions[REGION_COUNT])
{
    /* What came or went during the scan would be taken for the heap's. */
    ResidentBytes before, after = residency_total(sources->proc);
    int attempts = ATTEMPTS;
    int64_t deadline = clock_now() + TIME_FOR_ATTEMPTS;
    do {
        before = after;
        after = scan_all(sources, regions);
    } while (--attempts > 0 && clock_now() < deadline && llabs(after.all - before.all) > after.all / STEADY_FRACTION);
    move(regions, REGION_OTHER, REGION_METASPACE, sources->metaspace_bytes);
    move(regions, REGION_OTHER, REGION_DIRECT_BUFFERS,
         move(regions, REGION_MALLOC, REGION_DIRECT_BUFFERS, sources->direct_buffer_bytes));
    return after.all > 0;
}
