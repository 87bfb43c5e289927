/* The input is the frame buffer's ring, whatever a JVM may have written there. */
#include "base/clock.h"
#include "snapshot.h"

static bool digest(const Record *record, void *replay)
{
    digest_record(&((Replay *)replay)->digest, record, 1);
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
    wall_clock_set_interval(replay.digest.wall, 0, MILLISECOND);
    digest_lost_ticks(&replay.digest, &control);
    ring_drain(&ring, digest, &replay);
    digest_drops(&replay.digest, &control, 1);
    wall_clock_flush(replay.digest.wall, SECOND);
    sample_set_release(wall_clock_snapshot(replay.digest.wall));
    replay_finish(&replay);
    memory_destroy(memory);
    g_assert_cmpuint(stacks_memory(), ==, 0);
    return 0;
}
