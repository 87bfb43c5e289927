/* spool.h: requests on disk, one in each file. docs/delivery.md gives the format. A file is written under another
 * name and renamed, and has a checksum, so that a kill or a full disk leaves nothing half written.
 * Ownership: the caller closes the directory, which releases its lock, and frees what is returned.
 * Threads: one writes at a time; any may read or remove an entry that no other uses.
 * Memory: one file at a time, of at most 64 MiB. */
#pragma once
#include "exporters/push/export_queue.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    uint64_t number;
    ExportQueue queue;
    int64_t made_at; /* by clock_now(), so that a step of the wall clock ages nothing */
    size_t bytes;    /* of the body */
} SpoolEntry;

/* Makes the directory if need be, and locks it. Returns its descriptor, or -1. */
int spool_open(const char *path, GError **error);
/* The entries, oldest first. Damaged files are removed, and counted. A later release's files are left alone. */
GArray *spool_list(int directory, int64_t damaged[QUEUE_COUNT], uint64_t *last_number);
bool spool_write(int directory, const SpoolEntry *entry, GBytes *body); /* sets errno */
GBytes *spool_read(int directory, const SpoolEntry *entry);             /* NULL if it is damaged */
void spool_remove(int directory, const SpoolEntry *entry);
size_t spool_disk_bytes(const SpoolEntry *entry);

/* A foreign file passes its checksum, but has no layout that we know. */
typedef enum { SPOOL_FILE_WHOLE, SPOOL_FILE_DAMAGED, SPOOL_FILE_FOREIGN } SpoolFileState;
/* Fills in made_at and bytes. The body is the file's end. */
SpoolFileState spool_check(const uint8_t *file, size_t length, SpoolEntry *entry);
