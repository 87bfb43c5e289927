/* snapshot.h: real records of an agent, with all the memory that walking them read, so that they replay with no JVM.
 * The file is a SnapshotHeader, the JVM's maps, the blocks by rising address, and then the records, each
 * as it stood in the frame buffer. */
#pragma once
#include "session/decoder.h"

enum { SNAPSHOT_BLOCK_BYTES = 512 };

typedef struct {
    Layout layout;
    uint64_t maps_bytes, block_count;
} SnapshotHeader;

typedef struct {
    uint64_t address;
    uint8_t bytes[SNAPSHOT_BLOCK_BYTES];
} SnapshotBlock;

typedef struct {
    SnapshotHeader header;
    int maps_fd;
    SnapshotBlock *blocks;
    GPtrArray *records; /* of GBytes */
} JvmSnapshot;

/* Loads the file that the variable SNAPSHOT names, once. */
JvmSnapshot *snapshot_shared(void);

/* All that a session has between the ring and the recording. */
typedef struct {
    Hotspot *vm;
    Resource *resource;
    SampleCounts counts;
    Decoder decoder;
} Replay;

/* Fails if the memory holds no JVM. */
bool replay_start(Replay *replay, Memory *memory, const Layout *layout, int maps_fd);
void replay_record(Replay *replay, const uint8_t *record, size_t bytes);
void replay_finish(Replay *replay);
Memory *snapshot_memory(JvmSnapshot *snapshot);
