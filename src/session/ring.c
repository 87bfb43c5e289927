#include "session/ring.h"

#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

bool ring_map(Ring *ring, int fd, GError **error)
{
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    /* A file that could shrink would end in SIGBUS here. */
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &status) != 0 || status.st_size % CELL_BYTES != 0 ||
        status.st_size < CONTROL_BYTES + FRAME_BUFFER_MIN_BYTES ||
        status.st_size > CONTROL_BYTES + FRAME_BUFFER_MAX_BYTES)
        return fail(error, "its frame buffer is not a sealed file of a possible size");
    void *memory = mmap(NULL, (size_t)status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return fail(error, "cannot map its frame buffer: %s", g_strerror(errno));
    *ring = (Ring){ memory, (uint8_t *)memory + CONTROL_BYTES, (uint64_t)status.st_size - CONTROL_BYTES, 0 };
    return true;
}

void ring_unmap(Ring *ring)
{
    if (ring->control)
        munmap(ring->control, CONTROL_BYTES + ring->capacity);
    ring->control = NULL;
}

static _Atomic uint64_t *cell_at(const Ring *ring, uint64_t position)
{
    return (_Atomic uint64_t *)(void *)(ring->cells + position % ring->capacity);
}

static void release(Ring *ring, uint64_t bytes)
{
    _Atomic uint64_t *cell = cell_at(ring, ring->tail);
    for (uint64_t done = 0; done < bytes; done += CELL_BYTES, cell += CELL_BYTES / sizeof *cell)
        atomic_store_explicit(cell, (ring->tail + done + ring->capacity) | CELL_FREE, memory_order_relaxed);
    ring->tail += bytes;
    atomic_store_explicit(&ring->control->tail, ring->tail, memory_order_release);
}

static bool find_parts(Record *record, const uint8_t *start, uint64_t bytes)
{
    memcpy(&record->header, start, sizeof record->header);
    uint64_t fixed_bytes = record->header.fixed_bytes;
    if (fixed_bytes < sizeof record->header || fixed_bytes + record->header.variable_bytes > bytes)
        return false;
    record->fixed = start;
    record->variable = start + fixed_bytes;
    return true;
}

static bool is_record(const Ring *ring, uint64_t position, uint64_t word)
{
    uint64_t state = word & CELL_STATE_MASK, bytes = word & ~CELL_STATE_MASK;
    return state >= CELL_RESERVED && state <= CELL_SKIPPED && bytes > 0 &&
           bytes <= ring->capacity - position % ring->capacity;
}

void ring_peek(const Ring *ring, RecordType type, RecordReader *read, void *context)
{
    for (uint64_t position = ring->tail, word; position < ring->tail + ring->capacity;
         position += word & ~CELL_STATE_MASK) {
        if (!is_record(ring, position, word = *cell_at(ring, position)))
            return;
        Record record;
        if ((word & CELL_STATE_MASK) == CELL_COMMITTED &&
            find_parts(&record, ring->cells + position % ring->capacity, word & ~CELL_STATE_MASK) &&
            record.header.type == type && !read(&record, context))
            return;
    }
}

bool ring_drain(Ring *ring, RecordReader *read, void *context)
{
    ring->control->reader_woken = 0;
    for (uint64_t position = ring->tail, lap_end = position + ring->capacity; position < lap_end;) {
        _Atomic uint64_t *cell = cell_at(ring, position);
        uint64_t word = *cell, state = word & CELL_STATE_MASK, bytes = word & ~CELL_STATE_MASK;
        if (state == CELL_FREE)
            return word == (position | CELL_FREE);
        if (!is_record(ring, position, word))
            return false;
        if (state == CELL_COMMITTED) {
            Record record;
            if (!find_parts(&record, ring->cells + position % ring->capacity, bytes))
                return false;
            if (!read(&record, context))
                return true;
            *cell = bytes | CELL_SKIPPED;
        }
        /* A record that is still being written holds up the space behind it, but not the reading. */
        if (state != CELL_RESERVED && position == ring->tail)
            release(ring, bytes);
        position += bytes;
    }
    return true;
}

bool ring_answer_flush(Ring *ring)
{
    FrameBufferControl *control = ring->control;
    if (control->awaiting && ring->tail >= control->awaited_tail && atomic_exchange(&control->awaiting, 0))
        syscall(SYS_futex, &control->awaiting, FUTEX_WAKE, 1);
    return control->awaiting;
}

void record_copy_fixed(const Record *record, void *to, size_t bytes)
{
    memset(to, 0, bytes);
    memcpy(to, record->fixed, MIN(bytes, record->header.fixed_bytes));
}
