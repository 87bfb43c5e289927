/* disk_writer.h: the thread that puts closed windows into the database, and keeps that within history.disk. Every ten
 * minutes of a JVM also become one merged window, which stays when the whole ones have gone.
 * Ownership: it holds the windows that wait, and borrows the database.
 * Threads: any may add, and never waits for the disk. Its mutex is held with no other lock.
 * Memory: 256 windows, 262,144 rows or about 16 MiB of their own stacks wait at most; the oldest are then given up. */
#pragma once
#include "model/window.h"
#include "store/database.h"

typedef struct DiskWriter DiskWriter;

typedef struct {
    int64_t written, dropped; /* windows */
    int64_t used_bytes;
} DiskCounts;

DiskWriter *disk_writer_start(Database *database, int64_t limit);
/* Frees it, unless the disk has not taken all by the deadline. */
bool disk_writer_finish(DiskWriter *writer, int64_t deadline);

void disk_writer_add(DiskWriter *writer, Window *window);
void disk_writer_add_exit(DiskWriter *writer, Resource *resource, ExitCause cause, int64_t time);
DiskCounts disk_writer_counts(DiskWriter *writer);
/* Whether the database had that JVM when it was last looked at, at most a minute of writing ago. */
bool disk_writer_has_jvm(DiskWriter *writer, const char *id);
