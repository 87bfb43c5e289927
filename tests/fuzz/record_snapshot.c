/* record_snapshot PID FILE: samples a JVM whose agent is loaded for two seconds, and writes a snapshot. */
#include "attach/connection.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "snapshot.h"

#include <stdio.h>
#include <unistd.h>

enum { RECORD_LIMIT = 600, ROUNDS = 40 };

typedef struct {
    int memory_fd;
    GTree *blocks;
    GByteArray *records;
    int record_count;
    Replay replay;
} Recorder;

static int compare_addresses(const void *a, const void *b)
{
    return (a > b) - (a < b);
}

static ssize_t read_and_keep(void *context, void *to, size_t bytes, uint64_t address)
{
    Recorder *recorder = context;
    for (uint64_t at = address - address % SNAPSHOT_BLOCK_BYTES; at < address + bytes; at += SNAPSHOT_BLOCK_BYTES) {
        SnapshotBlock block = { .address = at };
        if (!g_tree_lookup(recorder->blocks, GSIZE_TO_POINTER(at)) &&
            pread(recorder->memory_fd, block.bytes, sizeof block.bytes, (off_t)at) > 0)
            g_tree_insert(recorder->blocks, GSIZE_TO_POINTER(at), g_memdup2(&block, sizeof block));
    }
    return pread(recorder->memory_fd, to, bytes, (off_t)address);
}

static bool keep_record(const Record *record, void *context)
{
    Recorder *recorder = context;
    guint bytes = record->header.fixed_bytes + record->header.variable_bytes;
    if (recorder->record_count++ < RECORD_LIMIT) {
        g_byte_array_append(recorder->records, record->fixed, bytes);
        walker_start_batch(recorder->replay.decoder.stacks.walker);
        replay_record(&recorder->replay, record->fixed, bytes);
    }
    return true;
}

static gboolean append_block(G_GNUC_UNUSED void *address, void *block, void *file)
{
    g_byte_array_append(file, block, sizeof(SnapshotBlock));
    return FALSE;
}

static bool write_file(const char *path, const Recorder *recorder, int maps_fd)
{
    g_autoptr(GString) maps = descriptor_read_all(maps_fd, SIZE_MAX);
    SnapshotHeader header = { recorder->replay.vm->layout, maps->len, (uint64_t)g_tree_nnodes(recorder->blocks) };
    g_autoptr(GByteArray) file = g_byte_array_append(g_byte_array_new(), (const guint8 *)&header, sizeof header);
    g_byte_array_append(file, (const guint8 *)maps->str, (guint)maps->len);
    g_tree_foreach(recorder->blocks, append_block, file);
    g_byte_array_append(file, recorder->records->data, recorder->records->len);
    return g_file_set_contents(path, (const char *)file->data, file->len, NULL);
}

int main(int count, char **arguments)
{
    static Recorder recorder;
    static Connection *connection;
    Process process;
    g_autoptr(GError) error = NULL;
    if (count != 3 || !process_open(&process, (int)g_ascii_strtoll(arguments[1], NULL, 10)) ||
        !(connection = connection_open(&process, "record_snapshot", 4 << 20, &error)))
        g_error("usage: record_snapshot PID FILE, with the agent loaded in that JVM");
    const int *descriptors = connection->descriptors;
    recorder = (Recorder){ descriptors[WELCOME_MEMORY], g_tree_new(compare_addresses), g_byte_array_new() };
    Memory *plain = memory_create_for_descriptor(recorder.memory_fd);
    Layout layout;
    Ring ring;
    if (!layout_read(&layout, plain, &connection->welcome.tables, NULL) ||
        !ring_map(&ring, descriptors[WELCOME_FRAME_BUFFER], NULL) ||
        !replay_start(&recorder.replay, memory_create(read_and_keep, &recorder), &layout, descriptors[WELCOME_MAPS]))
        g_error("cannot read that JVM");
    memory_destroy(plain);
    Configure wanted = { .type = MESSAGE_CONFIGURE,
                         .generation = 1,
                         .max_stack_bytes = 16384,
                         .sources = { [SOURCE_CPU] = { 4 * MILLISECOND, .on = true },
                                      [SOURCE_WALL] = { 100 * MILLISECOND, .on = true },
                                      [SOURCE_ALLOC] = { 16 << 20, .on = true },
                                      [SOURCE_LIVE] = { .on = true },
                                      [SOURCE_MONITOR] = { MILLISECOND, .on = true },
                                      [SOURCE_PARK] = { MILLISECOND, .on = true } },
                         .layout = layout_for_agent(&layout) };
    for (int round = 0; round < ROUNDS && connection_configure(connection, &wanted); round++) {
        g_usleep(50000);
        ring_drain(&ring, keep_record, &recorder);
    }
    return write_file(arguments[2], &recorder, descriptors[WELCOME_MAPS]) ? 0 : 1;
}
