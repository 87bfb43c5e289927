#include "snapshot.h"

#include "base/descriptor.h"

#include <stdlib.h>
#include <sys/mman.h>

JvmSnapshot *snapshot_shared(void)
{
    static JvmSnapshot snapshot;
    char *file;
    gsize length;
    if (snapshot.records)
        return &snapshot;
    if (!g_getenv("SNAPSHOT") || !g_file_get_contents(g_getenv("SNAPSHOT"), &file, &length, NULL))
        g_error("SNAPSHOT must name a file that record_snapshot wrote");
    memcpy(&snapshot.header, file, sizeof snapshot.header);
    const char *at = file + sizeof snapshot.header;
    snapshot.maps_fd = memfd_create("maps", 0);
    descriptor_write_all(snapshot.maps_fd, at, snapshot.header.maps_bytes);
    at += snapshot.header.maps_bytes;
    snapshot.blocks = g_memdup2(at, snapshot.header.block_count * sizeof(SnapshotBlock));
    at += snapshot.header.block_count * sizeof(SnapshotBlock);
    snapshot.records = g_ptr_array_new();
    for (RecordHeader header; at < file + length; at += header.fixed_bytes + header.variable_bytes) {
        memcpy(&header, at, sizeof header);
        g_ptr_array_add(snapshot.records, g_bytes_new(at, header.fixed_bytes + header.variable_bytes));
    }
    g_free(file);
    return &snapshot;
}

static int compare_block(const void *address, const void *block)
{
    uint64_t a = *(const uint64_t *)address, b = ((const SnapshotBlock *)block)->address;
    return (a > b) - (a < b);
}

static ssize_t read_snapshot(void *context, void *to, size_t bytes, uint64_t address)
{
    const JvmSnapshot *snapshot = context;
    for (size_t done = 0; done < bytes;) {
        uint64_t skipped = (address + done) % SNAPSHOT_BLOCK_BYTES, start = address + done - skipped;
        const SnapshotBlock *block =
            bsearch(&start, snapshot->blocks, snapshot->header.block_count, sizeof *block, compare_block);
        if (!block)
            return -1;
        size_t piece = MIN(bytes - done, SNAPSHOT_BLOCK_BYTES - skipped);
        memcpy((uint8_t *)to + done, block->bytes + skipped, piece);
        done += piece;
    }
    return (ssize_t)bytes;
}

Memory *snapshot_memory(JvmSnapshot *snapshot)
{
    return memory_create(read_snapshot, snapshot);
}

bool replay_start(Replay *replay, Memory *memory, const Layout *layout, int maps_fd)
{
    *replay = (Replay){ .vm = hotspot_create(memory, layout, NULL) };
    if (!replay->vm)
        return false;
    replay->resource = resource_create();
    replay->decoder = (Decoder){
        .stacks = { walker_create(replay->vm, maps_fd, -1, 2048), replay->vm },
        .layout = &replay->vm->layout,
        .recording = recording_create(replay->resource, ~(EventSet)0, 4 << 20),
        .counts = &replay->counts,
        .wanted = ~(EventSet)0,
    };
    decoder_start(&replay->decoder);
    recording_open_window(replay->decoder.recording, 1, ~(EventSet)0);
    return true;
}

void replay_record(Replay *replay, const uint8_t *record, size_t bytes)
{
    Record parts = { .fixed = record };
    memcpy(&parts.header, record, sizeof parts.header);
    /* The ring has checked these two. */
    parts.header.fixed_bytes = (uint16_t)CLAMP(parts.header.fixed_bytes, sizeof parts.header, bytes);
    parts.header.variable_bytes = (uint32_t)(bytes - parts.header.fixed_bytes);
    parts.variable = record + parts.header.fixed_bytes;
    decode_record(&replay->decoder, &parts, 1);
}

void replay_finish(Replay *replay)
{
    decoder_finish(&replay->decoder);
    recording_destroy(replay->decoder.recording);
    walker_destroy(replay->decoder.stacks.walker);
    hotspot_destroy(replay->vm);
    resource_release(replay->resource);
}
