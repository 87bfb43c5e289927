#include "agent/core/heap_reading.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

/* In the first word of a copy that a collector has left behind. */
enum { FORWARDED = 3 };

static bool is_readable(uintptr_t address, size_t bytes)
{
    return kernel_copy_sigsafe(&(uint64_t){ 0 }, address, bytes) == bytes;
}

bool heap_layout_is_readable_sigsafe(void)
{
    const HeapLayout *heap = &agent.layout.heap;
    return is_readable(heap->collecting, 1) && is_readable(heap->collections, sizeof(uint32_t)) &&
           (!heap->stale_bits || is_readable(heap->stale_bits, sizeof(uint64_t)));
}

static uint64_t stale_bits(void)
{
    return agent.layout.heap.stale_bits ? *(volatile uint64_t *)agent.layout.heap.stale_bits : 0;
}

HeapMoment heap_moment_sigsafe(void)
{
    const HeapLayout *layout = &agent.layout.heap;
    atomic_thread_fence(memory_order_acquire);
    HeapMoment moment = { stale_bits(), *(volatile uint32_t *)layout->collections,
                          *(volatile uint8_t *)layout->collecting != 0 };
    atomic_thread_fence(memory_order_acquire);
    return moment;
}

bool heap_is_still_sigsafe(HeapMoment since)
{
    HeapMoment now = heap_moment_sigsafe();
    return !since.is_collecting && !now.is_collecting && now.collections == since.collections &&
           now.stale_bits == since.stale_bits;
}

Reference heap_handle_sigsafe(uint64_t content)
{
    uint64_t marks = content & agent.layout.heap.marks;
    uintptr_t address = content >> (marks ? (uint32_t)__builtin_ctzl(marks) + 1 : agent.layout.heap.shift) % 64;
    return (Reference){ address, address && (content & stale_bits()) };
}

Reference heap_field_sigsafe(const ObjectCopy *object, uint32_t offset)
{
    const HeapLayout *layout = &agent.layout.heap;
    if (!layout->is_narrow)
        return heap_handle_sigsafe(heap_number(object, offset, sizeof(uint64_t)));
    uint64_t narrow = heap_number(object, offset, sizeof(uint32_t));
    return (Reference){ narrow ? layout->narrow_base + (narrow << layout->narrow_shift % 64) : 0 };
}

bool heap_read_sigsafe(Reference reference, ObjectCopy *object, size_t bytes)
{
    /* An object may be the last before an unmapped page, and shorter than what is asked for. */
    size_t copied = reference.address && !reference.is_stale
                        ? kernel_copy_sigsafe(object->bytes, reference.address, smaller(bytes, sizeof *object))
                        : 0;
    __builtin_memset(object->bytes + copied, 0, sizeof *object - copied);
    return copied > 0 && (object->bytes[0] & FORWARDED) != FORWARDED;
}
