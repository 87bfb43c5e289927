#include "hotspot/vm_ranges.h"

#include "hotspot/address_space.h"

enum {
    /* A table has a bit or a byte for so many bytes of the heap: from 2^5 in a mark bitmap to 2^10 for large cards. */
    DENSEST_SHIFT = 5,
    SPARSEST_SHIFT = 10,
    HUGE_PAGE_BYTES = 2 << 20,
    COLLECTOR_WORDS = 512,
    MEMBER_WORDS = 20,
    LARGEST_STACK = 1 << 30,
    CACHED_BLOCKS = 64,
};

static void add(GArray *ranges, Range range, Region region)
{
    if (range.begin > 0 && range.begin < range.end)
        g_array_append_vals(ranges, &(VmRange){ range, region }, 1);
}

static uint64_t round_up(uint64_t bytes, uint64_t unit)
{
    return (bytes + unit - 1) / unit * unit;
}

static void add_if_table(GArray *ranges, uint64_t begin, uint64_t bytes, uint64_t heap_bytes)
{
    uint64_t page = page_bytes();
    for (int shift = DENSEST_SHIFT; shift <= SPARSEST_SHIFT && begin % page == 0 && bytes % page == 0; shift++) {
        uint64_t least = heap_bytes >> shift;
        if (bytes - least <= 2 * page || bytes == round_up(least, HUGE_PAGE_BYTES)) {
            add(ranges, (Range){ begin, begin + bytes }, REGION_GC_TABLES);
            return;
        }
    }
}

/* A range is kept as its two ends, or as its start and its words. */
static void find_tables_in(Memory *memory, uint64_t object, int words, uint64_t heap_bytes, GArray *ranges)
{
    for (uint64_t at = object; at < object + (uint64_t)words * sizeof at; at += sizeof at) {
        uint64_t first = memory_word(memory, at), second = memory_word(memory, at + sizeof at);
        if (first > heap_bytes) {
            add_if_table(ranges, first, second - first, heap_bytes);
            add_if_table(ranges, first, second * sizeof second, heap_bytes);
        }
    }
}

/* HotSpot exports only the card table. The others are known by their sizes, which follow from the heap's. */
static void find_tables(Memory *memory, const Layout *layout, uint64_t collector, Range heap, GArray *ranges)
{
    uint64_t heap_bytes = heap.end - heap.begin;
    uint64_t cards = present(layout->barrier_card_table)
                         ? memory_word(memory, memory_word(memory, layout->barriers) + layout->barrier_card_table)
                         : memory_word(memory, collector + layout->collector_barriers);
    add_if_table(ranges, memory_word(memory, cards + layout->cards_map),
                 memory_word(memory, cards + layout->cards_bytes), heap_bytes);
    find_tables_in(memory, collector, COLLECTOR_WORDS, heap_bytes, ranges);
    for (uint64_t i = 0; i < COLLECTOR_WORDS; i++) {
        uint64_t member = memory_word(memory, collector + i * sizeof member);
        /* Reading a page that was never used would map it. The collector's members come from its own malloc. */
        if (member % sizeof member == 0 && member >> 26 == collector >> 26)
            find_tables_in(memory, member, MEMBER_WORDS, heap_bytes, ranges);
    }
}

GArray *vm_ranges_fixed(const Hotspot *vm)
{
    Memory *memory = memory_create_view(vm->memory, CACHED_BLOCKS);
    const Layout *layout = &vm->layout;
    GArray *ranges = g_array_new(FALSE, FALSE, sizeof(VmRange));
    for (int i = 0; i < vm->heaps.count; i++)
        add(ranges, vm->heaps.heaps[i].reserved, REGION_CODE_CACHE);
    uint64_t collector = memory_word(memory, layout->collector), reserved = collector + layout->collector_reserved;
    Range heap = { .begin = memory_word(memory, reserved + layout->span_start) };
    heap.end = heap.begin + memory_word(memory, reserved + layout->span_words) * sizeof(uint64_t);
    add(ranges, heap, REGION_JAVA_HEAP);
    if (heap.begin > 0 && heap.begin < heap.end)
        find_tables(memory, layout, collector, heap, ranges);
    memory_destroy(memory);
    return ranges;
}

static void add_stack(Memory *memory, const Layout *layout, uint64_t thread, GArray *ranges)
{
    uint64_t base = memory_word(memory, thread + layout->thread_stack_base),
             bytes = memory_word(memory, thread + layout->thread_stack_size);
    if (bytes <= LARGEST_STACK && (base | bytes) % page_bytes() == 0)
        add(ranges, (Range){ base - bytes, base }, REGION_THREAD_STACKS);
}

static void add_stacks(Memory *memory, const Layout *layout, GArray *ranges)
{
    uint64_t list = memory_word(memory, layout->thread_list),
             threads = memory_word(memory, list + layout->list_threads);
    uint64_t count = MIN(field_value(memory, list, layout->list_length), THREAD_SLOT_LIMIT);
    for (uint64_t i = 0; i < count; i++)
        add_stack(memory, layout, memory_word(memory, threads + i * sizeof threads), ranges);
    uint64_t thread = count ? 0 : memory_word(memory, layout->first_thread);
    for (; thread && count++ < THREAD_SLOT_LIMIT; thread = memory_word(memory, thread + layout->thread_next))
        add_stack(memory, layout, thread, ranges);
}

static int compare_starts(const void *left, const void *right)
{
    const VmRange *a = left, *b = right;
    return (a->range.begin > b->range.begin) - (a->range.begin < b->range.begin);
}

GArray *vm_ranges_with_stacks(const Hotspot *vm, const GArray *fixed)
{
    GArray *ranges = g_array_copy((GArray *)(uintptr_t)fixed);
    Memory *memory = memory_create_view(vm->memory, CACHED_BLOCKS);
    add_stacks(memory, &vm->layout, ranges);
    memory_destroy(memory);
    g_array_sort(ranges, compare_starts);
    guint kept = 0;
    for (guint i = 0; i < ranges->len; i++)
        if (kept == 0 ||
            g_array_index(ranges, VmRange, i).range.begin >= g_array_index(ranges, VmRange, kept - 1).range.end)
            g_array_index(ranges, VmRange, kept++) = g_array_index(ranges, VmRange, i);
    return g_array_set_size(ranges, kept);
}
