/* database.h: the SQLite file of a history.dir, as rows of encoded windows. docs/history.md has its format.
 * Ownership: it owns the connection. The caller frees what is returned.
 * Threads: any. Its mutex is held for one statement or transaction, and with no other lock.
 * Memory: 256 KiB of pages, and one window's bytes. */
#pragma once
#include "base/error.h"
#include "model/jvm_event.h"

#define DATABASE_FILE "history.db"
#define DATABASE_ERROR ERROR_DOMAIN("database")

enum { DATABASE_FAILED, DATABASE_DAMAGED, DATABASE_FULL, DATABASE_GONE };
typedef enum { TIER_WHOLE, TIER_MERGED } Tier;

typedef struct {
    int64_t id;
    const char *jvm;     /* the id of its resource */
    int64_t start, end;  /* in Unix time */
    int64_t first, last; /* the same on the monotonic clock, by which a JVM's windows never overlap */
    int64_t sampled;     /* summed over its events, so a merged one has the sum of its parts' */
    Tier tier;
} StoredRow;

typedef struct {
    GArray *list; /* of StoredRow, by JVM and then oldest first */
    GStringChunk *texts;
} StoredRows;

void stored_rows_clear(StoredRows *rows);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(StoredRows, stored_rows_clear)

static inline const StoredRow *stored_row(const StoredRows *rows, guint index)
{
    return &g_array_index(rows->list, StoredRow, index);
}

typedef struct Database Database;

Database *database_create(const char *directory, bool writes); /* it opens the file when it is first used */
void database_destroy(Database *database);

/* Each of these fails with a DATABASE_ERROR. A list is set even then. */
bool database_list(Database *database, int64_t from, int64_t to, StoredRows *rows, GError **error);
bool database_list_last(Database *database, StoredRows *rows, GError **error); /* of each JVM */
/* The whole windows of one JVM that start in one span before that time, and are in no merged one yet. */
bool database_list_unmerged(Database *database, int64_t span, int64_t before, StoredRows *rows, GError **error);
GBytes *database_read(Database *database, int64_t id, GError **error);
bool database_find_exit(Database *database, const char *jvm, ExitCause *cause, int64_t *unix_time);

/* parts are the rows that it was merged from, or NULL. With no data, those are only marked. */
bool database_add(Database *database, const StoredRow *row, GBytes *data, const StoredRows *parts, GError **error);
bool database_add_exit(Database *database, const char *jvm, ExitCause cause, int64_t unix_time, GError **error);

typedef struct {
    int64_t used_bytes, merged_bytes;
    int64_t oldest[2];             /* the id of each tier's first row, or 0 */
    int64_t oldest_unmerged_start; /* of the first whole one if it is in no merged one, or 0 */
} DatabaseUsage;

bool database_measure(Database *database, DatabaseUsage *usage, GError **error);
bool database_remove(Database *database, int64_t id, GError **error);
/* Gives free pages back to the file system, if the file is larger than that. */
void database_shrink(Database *database, int64_t bytes);
/* Moves all rows that can be read to a new file, and returns how many. The old one is kept if there are none, or if
 * one could not be written. */
int64_t database_salvage(Database *database, bool *is_kept);
