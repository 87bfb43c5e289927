#include "agent/core/frame_buffer.h"
#include "agent/core/system.h"

#include <sys/syscall.h>
#include <unistd.h>

/* Each lost race is another writer's progress. The bound is for a ring that somebody damaged. */
enum { RESERVE_ATTEMPTS = 1000 };
enum { USUAL_STACK_BYTES = 8192 };
/* A sample that finds no room is counted, but a pause would be lost. So the last of so many parts is for pauses. */
enum { PARTS = 32 };

OUT_OF_LINE void frame_buffer_wake_reader_sigsafe(void)
{
    uint64_t one = 1;
    if (!atomic_exchange(&frame_buffer.control->reader_woken, 1))
        syscall(SYS_write, frame_buffer.wake_fd, &one, sizeof one);
}

void frame_buffer_prefetch_sigsafe(void)
{
    /* A prefetch beyond the end does no harm. */
    uintptr_t next = (uintptr_t)frame_buffer.cells + frame_buffer.head % frame_buffer.capacity;
    __builtin_prefetch(frame_buffer.control);
    for (size_t at = 0; at <= USUAL_STACK_BYTES; at += at < sizeof(SampleRecord) ? CACHE_LINE_BYTES : SMALLEST_PAGE / 2)
        __builtin_prefetch((const void *)(next + at), 1);
}

static void note_fill(uint64_t used)
{
    _Atomic uint64_t *peak = &frame_buffer.control->peak_bytes;
    uint64_t seen = *peak;
    if (used > seen)
        atomic_compare_exchange_strong(peak, &seen, used);
    if (used > frame_buffer.capacity / 4)
        frame_buffer_wake_reader_sigsafe();
}

static void *reserve_cells(uint64_t bytes, uint64_t room)
{
    uint64_t capacity = frame_buffer.capacity;
    for (int attempt = 0; attempt < RESERVE_ATTEMPTS; attempt++) {
        uint64_t head = frame_buffer.head, offset = head % capacity;
        uint64_t length = smaller(bytes, capacity - offset);
        int64_t used = (int64_t)(head + length - frame_buffer.control->tail);
        if (used > (int64_t)room) {
            note_fill(capacity);
            return NULL;
        }
        _Atomic uint64_t *cell = (_Atomic uint64_t *)(frame_buffer.cells + offset);
        uint64_t word = head | CELL_FREE;
        if (!atomic_compare_exchange_strong(cell, &word, length | CELL_RESERVED)) {
            /* The winner may be asleep, or be the code that this handler interrupted. */
            if ((word & CELL_STATE_MASK) == CELL_RESERVED)
                atomic_compare_exchange_strong(&frame_buffer.head, &head, head + (word & ~CELL_STATE_MASK));
            continue;
        }
        atomic_compare_exchange_strong(&frame_buffer.head, &head, head + length);
        if (length == bytes) {
            note_fill((uint64_t)used);
            return (void *)cell;
        }
        *cell = length | CELL_SKIPPED; /* records do not wrap around */
    }
    return NULL;
}

void *frame_buffer_reserve_sigsafe(RecordType type, size_t fixed_bytes, size_t variable_bytes)
{
    uint64_t bytes = (fixed_bytes + variable_bytes + CELL_STATE_MASK) & ~CELL_STATE_MASK;
    uint64_t room = frame_buffer.capacity - (type == RECORD_PAUSE ? 0 : frame_buffer.capacity / PARTS);
    RecordHeader *header = bytes <= room ? reserve_cells(bytes, room) : NULL;
    if (!header)
        return NULL;
    header->type = (uint16_t)type;
    header->fixed_bytes = (uint16_t)fixed_bytes;
    header->variable_bytes = (uint32_t)variable_bytes;
    header->time = now_sigsafe();
    return header;
}

void frame_buffer_finish_sigsafe(void *record, CellState committed_or_skipped)
{
    _Atomic uint64_t *cell = record;
    atomic_store_explicit(cell, (*cell & ~CELL_STATE_MASK) | committed_or_skipped, memory_order_release);
}

OUT_OF_LINE void frame_buffer_count_drop_sigsafe(Source source, uint64_t count, uint64_t weight)
{
    SourceStatus *status = &frame_buffer.control->sources[source];
    status->dropped_records++;
    status->dropped_weight += weight;
    status->dropped_count += count;
}

void frame_buffer_count_time_sigsafe(Source source, uint64_t since)
{
    uint64_t spent = now_sigsafe() - since;
    if (spent < MILLISECOND / 2)
        frame_buffer.control->sources[source].nanoseconds += spent;
}
