/* The input is the frame buffer's ring, whatever a JVM may have written there. */
#include "base/clock.h"
#include "snapshot.h"

static bool read_record(const Record *record, void *replay)
{
    decode_record(&((Replay *)replay)->decoder, record, 1);
    return true;
}

static bool foresee_end(const Record *record, void *replay)
{
    decoder_foresee_span_end(&((Replay *)replay)->decoder, record, 1);
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    JvmSnapshot *snapshot = snapshot_shared();
    FrameBufferControl control = { 0 };
    Ring ring = { &control, .capacity = size / CELL_BYTES * CELL_BYTES };
    if (ring.capacity == 0)
        return 0;
    g_autofree uint8_t *cells = g_memdup2(data, ring.capacity);
    ring.cells = cells;
    memcpy(&control, data, MIN(size, sizeof control));
    Memory *memory = snapshot_memory(snapshot);
    Replay replay;
    g_assert_true(replay_start(&replay, memory, &snapshot->header.layout, snapshot->maps_fd));
    wall_clock_set_interval(replay.decoder.wall, 0, MILLISECOND);
    decoder_lost_ticks(&replay.decoder, &control);
    if (size % 2)
        ring_peek(&ring, RECORD_SPAN_END, foresee_end, &replay);
    ring_drain(&ring, read_record, &replay);
    open_spans_end_batch(replay.decoder.spans, size % 3 ? SECOND : 2 * HOUR);
    decoder_drops(&replay.decoder, &control, 1);
    wall_clock_flush(replay.decoder.wall, SECOND);
    sample_set_release(
        wall_clock_snapshot(replay.decoder.wall, replay.decoder.census.last, &replay.decoder.lock_waits));
    replay_finish(&replay);
    memory_destroy(memory);
    g_assert_cmpuint(stacks_memory(), ==, 0);
    return 0;
}
