/* Walks real captures while both they and the JVM's memory are being damaged. The input is a list of edits. */
#include "snapshot.h"

typedef struct {
    uint16_t record, place, offset;
    uint8_t kind, width;
    uint64_t value;
} Edit;

enum { EDIT_LIMIT = 32, WALKED_RECORDS = 6 };

static uint8_t *edited_bytes(JvmSnapshot *snapshot, const Edit *edit)
{
    return snapshot->blocks[edit->place % snapshot->header.block_count].bytes +
           edit->offset % (SNAPSHOT_BLOCK_BYTES - sizeof edit->value);
}

static void walk_damaged(Replay *replay, const JvmSnapshot *snapshot, size_t index, const Edit *edits, size_t count)
{
    gsize bytes;
    const uint8_t *original = g_bytes_get_data(snapshot->records->pdata[index % snapshot->records->len], &bytes);
    g_autofree uint8_t *record = g_memdup2(original, bytes);
    for (const Edit *edit = edits; edit < edits + count; edit++) {
        size_t words = bytes / sizeof(uint64_t), to = edit->offset % words * sizeof(uint64_t);
        if (edit->kind % 4 == 1)
            memcpy(record + to, &edit->value, 1U + edit->width % 8U);
        else if (edit->kind % 4 == 2) /* a stale but real address */
            memcpy(record + to, original + edit->place % words * sizeof(uint64_t), sizeof(uint64_t));
    }
    walker_start_batch(replay->decoder.stacks.walker);
    replay_record(replay, record, bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    JvmSnapshot *snapshot = snapshot_shared();
    Edit edits[EDIT_LIMIT] = { 0 };
    uint64_t saved[EDIT_LIMIT];
    size_t count = MIN(size / sizeof *edits, EDIT_LIMIT);
    memcpy(edits, data, count * sizeof *edits);
    for (size_t i = 0; i < count; i++) {
        memcpy(&saved[i], edited_bytes(snapshot, &edits[i]), sizeof *saved);
        if (edits[i].kind % 4 == 0)
            memcpy(edited_bytes(snapshot, &edits[i]), &edits[i].value, 1U + edits[i].width % 8U);
    }
    Memory *memory = snapshot_memory(snapshot);
    Replay replay;
    if (replay_start(&replay, memory, &snapshot->header.layout, snapshot->maps_fd)) {
        replay.vm->last_older_compile_id = edits[0].width % 2 ? INT32_MAX : 0;
        for (size_t i = 0; i < WALKED_RECORDS; i++)
            walk_damaged(&replay, snapshot, edits[0].record + i, edits, count);
        replay_finish(&replay);
    }
    memory_destroy(memory);
    while (count-- > 0)
        memcpy(edited_bytes(snapshot, &edits[count]), &saved[count], sizeof *saved);
    return 0;
}
