/* disk_history.h: history.dir, which outlives the sidecar.
 * Ownership: it owns its members, and a lock on the directory if it writes.
 * Threads: the main one opens and closes it. Any may use the members in between.
 * Memory: see those; and the last window of each JVM while they are listed. */
#pragma once
#include "store/disk_writer.h"

typedef struct {
    Database *database;
    DiskWriter *writer; /* NULL if it is only read */
    int lock;
} DiskHistory;

/* With a limit of 0 it is only read, and must exist. */
DiskHistory *disk_history_open(const char *directory, int64_t limit, GError **error);
/* Returns false, and leaves it open, if the disk has not taken all by the deadline. Accepts NULL. */
bool disk_history_close(DiskHistory *disk, int64_t deadline);

typedef struct {
    Resource *resource;
    MemoryAccount memory;
    bool has_exited; /* as far as a sidecar has seen */
    ExitCause exit_cause;
    int64_t ended_at; /* its exit, or else its last window's end */
} StoredJvm;

/* The last so many, oldest first. The list releases their resources. */
GArray *disk_history_list_jvms(DiskHistory *disk, guint most);
Window *disk_history_last_window(DiskHistory *disk, const char *jvm); /* that can be read; or NULL */
