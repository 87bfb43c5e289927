#include "hotspot/code_heap.h"

enum { FREE_SEGMENT = 0xff, HOP_LIMIT = 1 << 14, BLOB_LIMIT = 1 << 20, LARGEST_SHIFT = 16 };

static void add_heap(CodeHeaps *heaps, uint64_t address)
{
    Memory *memory = heaps->memory;
    const Layout *layout = heaps->layout;
    uint64_t space = address + layout->heap_memory;
    CodeHeap heap = {
        .address = address,
        .segment_map = memory_word(memory, address + layout->heap_segment_map + layout->space_low),
        .reserved = { memory_word(memory, space + layout->space_low),
                      memory_word(memory, space + layout->space_boundary) },
        .segment_shift = (unsigned)field_value(memory, address, layout->heap_segment_shift),
    };
    if (heap.segment_map && heap.reserved.begin < heap.reserved.end && heap.segment_shift <= LARGEST_SHIFT)
        heaps->heaps[heaps->count++] = heap;
}

bool code_heaps_read(CodeHeaps *heaps, Memory *memory, const Layout *layout)
{
    *heaps = (CodeHeaps){ .memory = memory, .layout = layout };
    if (present(layout->code_heap)) {
        add_heap(heaps, memory_word(memory, layout->code_heap));
    } else {
        uint64_t list = memory_word(memory, layout->code_heaps);
        uint64_t elements = memory_word(memory, list + layout->array_data);
        uint64_t length = field_value(memory, list, layout->array_length);
        for (uint64_t i = 0; i < MIN(length, CODE_HEAP_LIMIT); i++)
            add_heap(heaps, memory_word(memory, elements + i * sizeof(uint64_t)));
    }
    return heaps->count > 0;
}

static const CodeHeap *heap_holding(const CodeHeaps *heaps, uint64_t address)
{
    for (int i = 0; i < heaps->count; i++)
        if (range_holds(heaps->heaps[i].reserved, address))
            return &heaps->heaps[i];
    return NULL;
}

bool code_heaps_hold(const CodeHeaps *heaps, uint64_t address)
{
    return heap_holding(heaps, address) != NULL;
}

bool code_heaps_blob_is_used(const CodeHeaps *heaps, uint64_t blob)
{
    return field_value(heaps->memory, blob - heaps->layout->block_bytes, heaps->layout->block_used) == 1;
}

uint64_t code_heaps_find_blob(const CodeHeaps *heaps, uint64_t address)
{
    const CodeHeap *heap = heap_holding(heaps, address);
    if (!heap)
        return 0;
    uint64_t segment = (address - heap->reserved.begin) >> heap->segment_shift;
    for (int hops = 0; hops < HOP_LIMIT; hops++) {
        uint8_t back;
        if (!memory_read(heaps->memory, heap->segment_map + segment, &back, 1) || back == FREE_SEGMENT ||
            back > segment)
            return 0;
        if (back == 0) {
            uint64_t blob = heap->reserved.begin + (segment << heap->segment_shift) + heaps->layout->block_bytes;
            return code_heaps_blob_is_used(heaps, blob) ? blob : 0;
        }
        segment -= back;
    }
    return 0;
}

void code_heaps_for_each_blob(const CodeHeaps *heaps, void (*visit)(uint64_t blob, void *context), void *context)
{
    const Layout *layout = heaps->layout;
    for (const CodeHeap *heap = heaps->heaps; heap < heaps->heaps + heaps->count; heap++) {
        uint64_t block = heap->reserved.begin;
        uint64_t end = memory_word(heaps->memory, heap->address + layout->heap_memory + layout->space_high);
        for (int i = 0; i < BLOB_LIMIT && block < end; i++) {
            uint64_t segments = field_value(heaps->memory, block, layout->block_length);
            if (segments == 0)
                break;
            if (code_heaps_blob_is_used(heaps, block + layout->block_bytes))
                visit(block + layout->block_bytes, context);
            block += segments << heap->segment_shift;
        }
    }
}
