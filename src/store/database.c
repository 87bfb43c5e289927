#include "store/database.h"

#include "base/descriptor.h"
#include "base/text.h"

#include <fcntl.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdio.h>
#include <unistd.h>

#define COLUMNS "id, jvm, start_unix, end_unix, start_monotonic, end_monotonic, sampled, tier"
#define IN_ORDER " ORDER BY jvm, start_monotonic"
#define DAMAGED_SUFFIX ".damaged"
#define JOURNAL_SUFFIX "-journal"
#define JOURNAL_BYTES (128 << 10)

enum {
    PATIENCE_SECONDS = 3,
    FORMAT = 1,
    APPLICATION_ID = 0x534c4853,
    BUSY_TIMEOUT_MS = 2000,
    ROW_LIMIT = 1 << 19,
    BLOB_LIMIT = 64 << 20
};

/* The bytes have a table of their own, so that listing the windows reads few pages. */
static const char schema[] = "PRAGMA auto_vacuum = INCREMENTAL; BEGIN;"
                             "CREATE TABLE windows (id INTEGER PRIMARY KEY AUTOINCREMENT, jvm TEXT NOT NULL, "
                             "start_unix INTEGER, end_unix INTEGER,"
                             " start_monotonic INTEGER, end_monotonic INTEGER, sampled INTEGER, tier INTEGER, "
                             "is_covered INTEGER, bytes INTEGER);"
                             "CREATE TABLE contents (id INTEGER PRIMARY KEY, data BLOB);"
                             "CREATE TABLE exits (jvm TEXT PRIMARY KEY, cause TEXT, time_unix INTEGER);"
                             "PRAGMA application_id = 1397508179; PRAGMA user_version = 1; COMMIT";

struct Database {
    pthread_mutex_t mutex; /* GLib has no timed lock */
    char *path;
    bool writes, has_journal;
    sqlite3 *connection; /* or NULL */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

G_DEFINE_AUTOPTR_CLEANUP_FUNC(pthread_mutex_t, pthread_mutex_unlock)

static pthread_mutex_t *lock_to_write(Database *database)
{
    pthread_mutex_lock(&database->mutex);
    return &database->mutex;
}

/* A write to a disk that hangs must not keep a reader from what is in memory. */
static pthread_mutex_t *lock_to_read(Database *database, GError **error)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += PATIENCE_SECONDS;
    if (pthread_mutex_clocklock(&database->mutex, CLOCK_MONOTONIC, &deadline) == 0)
        return &database->mutex;
    fail_with_code(error, DATABASE_ERROR, DATABASE_FAILED, "%s: the disk does not answer", database->path);
    return NULL;
}

#define WRITE_SCOPE(database) G_GNUC_UNUSED g_autoptr(pthread_mutex_t) locked = lock_to_write(database)

void stored_rows_clear(StoredRows *rows)
{
    g_clear_pointer(&rows->list, g_array_unref);
    g_clear_pointer(&rows->texts, g_string_chunk_free);
}

Database *database_create(const char *directory, bool writes)
{
    Database *database = g_new0(Database, 1);
    pthread_mutex_init(&database->mutex, NULL);
    database->path = g_build_filename(directory, DATABASE_FILE, NULL);
    database->writes = writes;
    return database;
}

static void disconnect(Database *database)
{
    sqlite3_close(g_steal_pointer(&database->connection));
    database->has_journal = false;
}

void database_destroy(Database *database)
{
    disconnect(database);
    pthread_mutex_destroy(&database->mutex);
    g_free(database->path);
    g_free(database);
}

/* A missing table or column is damage too. */
static bool fail_as_sqlite(const Database *database, GError **error)
{
    int code = sqlite3_errcode(database->connection);
    bool is_damaged =
        code == SQLITE_CORRUPT || code == SQLITE_NOTADB || code == SQLITE_ERROR || code == SQLITE_CONSTRAINT;
    bool is_full = code == SQLITE_FULL || sqlite3_extended_errcode(database->connection) == SQLITE_IOERR_WRITE;
    return fail_with_code(error, DATABASE_ERROR,
                          is_damaged ? DATABASE_DAMAGED
                          : is_full  ? DATABASE_FULL
                                     : DATABASE_FAILED,
                          "%s: %s", database->path, sqlite3_errmsg(database->connection));
}

static bool execute(const Database *database, const char *sql, GError **error)
{
    return sqlite3_exec(database->connection, sql, NULL, NULL, NULL) == SQLITE_OK || fail_as_sqlite(database, error);
}

/* The numbers are its parameters from the first on. */
static sqlite3_stmt *prepare(const Database *database, const char *sql, const int64_t *numbers, int count)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL);
    for (int i = 0; statement && i < count; i++)
        sqlite3_bind_int64(statement, i + 1, numbers[i]);
    return statement;
}

#define PREPARE(database, sql, ...) \
    prepare(database, sql, (const int64_t[]){ __VA_ARGS__ }, sizeof((const int64_t[]){ __VA_ARGS__ }) / sizeof(int64_t))

static bool step(const Database *database, sqlite3_stmt *statement, int expected, GError **error)
{
    return (statement && sqlite3_step(statement) == expected) || fail_as_sqlite(database, error);
}

static bool read_numbers(const Database *database, const char *sql, int64_t *const *numbers, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = prepare(database, sql, NULL, 0);
    if (!step(database, statement, SQLITE_ROW, error))
        return false;
    for (int i = 0; i < sqlite3_column_count(statement); i++)
        *numbers[i] = sqlite3_column_int64(statement, i);
    return true;
}

static bool check_format(const Database *database, GError **error)
{
    int64_t application = 0, version = 0, tables = 0;
    if (!read_numbers(database, "PRAGMA application_id", (int64_t *[]){ &application }, error) ||
        !read_numbers(database, "PRAGMA user_version", (int64_t *[]){ &version }, error) ||
        !read_numbers(database, "SELECT count(*) FROM sqlite_master", (int64_t *[]){ &tables }, error))
        return false;
    if (tables == 0 && database->writes)
        return execute(database, schema, error);
    if (application == APPLICATION_ID && version > FORMAT)
        return fail_with_code(error, DATABASE_ERROR, DATABASE_FAILED,
                              "%s has format %" G_GINT64_FORMAT ", and this release knows only %d", database->path,
                              version, FORMAT);
    return (application == APPLICATION_ID && version == FORMAT) ||
           fail_with_code(error, DATABASE_ERROR, DATABASE_DAMAGED, "%s is no history of Sidelight's", database->path);
}

/* A reader opens the file for writing if it may, since it may have to undo what a killed sidecar had begun. */
static bool connect_if_needed(Database *database, GError **error)
{
    if (database->connection)
        return true;
    /* SQLite would let everybody read it. */
    auto_fd created = database->writes ? open(database->path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0600) : -1;
    descriptor_close(&created);
    bool opened = sqlite3_open_v2(database->path, &database->connection, SQLITE_OPEN_READWRITE, NULL) == SQLITE_OK ||
                  fail_as_sqlite(database, error);
    if (opened) {
        sqlite3_busy_timeout(database->connection, BUSY_TIMEOUT_MS);
        sqlite3_limit(database->connection, SQLITE_LIMIT_LENGTH, BLOB_LIMIT);
        sqlite3_db_config(database->connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
        sqlite3_db_config(database->connection, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    }
    if (opened &&
        execute(database,
                "PRAGMA cache_size = -256; PRAGMA temp_store = MEMORY; PRAGMA cell_size_check = ON;"
                "PRAGMA secure_delete = OFF; PRAGMA journal_mode = PERSIST",
                error) &&
        check_format(database, error))
        return true;
    disconnect(database);
    return false;
}

static StoredRow row_of(sqlite3_stmt *statement, GStringChunk *texts)
{
    const char *jvm = (const char *)sqlite3_column_text(statement, 1);
    StoredRow row = { sqlite3_column_int64(statement, 0), g_string_chunk_insert_const(texts, jvm ? jvm : ""),
                      .tier = sqlite3_column_int(statement, 7) ? TIER_MERGED : TIER_WHOLE };
    int64_t *const times[] = { &row.start, &row.end, &row.first, &row.last, &row.sampled };
    for (int i = 0; i < (int)G_N_ELEMENTS(times); i++)
        *times[i] = CLAMP(sqlite3_column_int64(statement, 2 + i), 0, INT64_MAX / 4);
    return row;
}

static bool list(Database *database, const char *sql, const int64_t numbers[2], StoredRows *rows, GError **error)
{
    *rows = (StoredRows){ g_array_new(FALSE, FALSE, sizeof(StoredRow)), g_string_chunk_new(256) };
    g_autoptr(pthread_mutex_t) locked = lock_to_read(database, error);
    if (!locked || !connect_if_needed(database, error))
        return false;
    g_autoptr(sqlite3_stmt) statement = prepare(database, sql, numbers, numbers ? 2 : 0);
    int result = SQLITE_ERROR;
    while (statement && (result = sqlite3_step(statement)) == SQLITE_ROW && rows->list->len < ROW_LIMIT) {
        StoredRow row = row_of(statement, rows->texts);
        g_array_append_val(rows->list, row);
    }
    return result == SQLITE_DONE || result == SQLITE_ROW || fail_as_sqlite(database, error);
}

bool database_list(Database *database, int64_t from, int64_t to, StoredRows *rows, GError **error)
{
    return list(database, "SELECT " COLUMNS " FROM windows WHERE end_unix > ? AND start_unix < ?" IN_ORDER,
                (const int64_t[]){ from, to }, rows, error);
}

/* With max(), SQLite gives the other columns of that very row. A whole window wins over a merged one. */
bool database_list_last(Database *database, StoredRows *rows, GError **error)
{
    return list(database, "SELECT " COLUMNS ", max(end_monotonic - tier) FROM windows GROUP BY jvm ORDER BY end_unix",
                NULL, rows, error);
}

bool database_list_unmerged(Database *database, int64_t span, int64_t before, StoredRows *rows, GError **error)
{
    return list(database,
                "SELECT " COLUMNS " FROM windows WHERE tier = 0 AND NOT is_covered AND (jvm, start_unix / ?1) = "
                "(SELECT jvm, start_unix / ?1 FROM windows WHERE tier = 0 AND NOT is_covered AND start_unix < ?2 "
                "ORDER BY id LIMIT 1)" IN_ORDER,
                (const int64_t[]){ span, before }, rows, error);
}

GBytes *database_read(Database *database, int64_t id, GError **error)
{
    g_autoptr(pthread_mutex_t) locked = lock_to_read(database, error);
    if (!locked || !connect_if_needed(database, error))
        return NULL;
    g_autoptr(sqlite3_stmt) statement = PREPARE(database, "SELECT data FROM contents WHERE id = ?", id);
    int result = statement ? sqlite3_step(statement) : SQLITE_ERROR;
    if (result == SQLITE_DONE)
        fail_with_code(error, DATABASE_ERROR, DATABASE_GONE, "the window has been removed");
    else if (result != SQLITE_ROW)
        fail_as_sqlite(database, error);
    const void *data = result == SQLITE_ROW ? sqlite3_column_blob(statement, 0) : NULL;
    return result == SQLITE_ROW ? g_bytes_new(data, (size_t)sqlite3_column_bytes(statement, 0)) : NULL;
}

bool database_find_exit(Database *database, const char *jvm, ExitCause *cause, int64_t *unix_time)
{
    g_autoptr(pthread_mutex_t) locked = lock_to_read(database, NULL);
    g_autoptr(sqlite3_stmt) statement =
        locked && connect_if_needed(database, NULL)
            ? prepare(database, "SELECT cause, time_unix FROM exits WHERE jvm = ?", NULL, 0)
            : NULL;
    if (!statement || sqlite3_bind_text(statement, 1, jvm, -1, NULL) != SQLITE_OK ||
        sqlite3_step(statement) != SQLITE_ROW)
        return false;
    const char *name = (const char *)sqlite3_column_text(statement, 0);
    *cause = (ExitCause)MAX(text_index(name ? name : "", exit_cause_names), 0);
    *unix_time = CLAMP(sqlite3_column_int64(statement, 1), 0, INT64_MAX / 4);
    return true;
}

/* Takes the statement. */
static bool change(const Database *database, sqlite3_stmt *statement, GError **error)
{
    bool done = step(database, statement, SQLITE_DONE, error);
    sqlite3_finalize(statement);
    return done;
}

/* Removing rows takes room in the journal too. So that stays, and gets its blocks before the rows fill the disk. */
static void reserve_journal(Database *database)
{
    g_autofree char *path = g_strconcat(database->path, JOURNAL_SUFFIX, NULL);
    auto_fd journal = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    database->has_journal = journal >= 0 && posix_fallocate(journal, 0, JOURNAL_BYTES) == 0;
}

static bool begin(Database *database, GError **error)
{
    if (!connect_if_needed(database, error))
        return false;
    if (!database->has_journal)
        reserve_journal(database);
    return execute(database, "BEGIN IMMEDIATE", error);
}

static bool end(const Database *database, bool is_fine, GError **error)
{
    if (is_fine && execute(database, "COMMIT", error))
        return true;
    if (database->connection)
        execute(database, "ROLLBACK", NULL);
    return false;
}

static bool insert(const Database *database, const StoredRow *row, GBytes *data, GError **error)
{
    size_t bytes = g_bytes_get_size(data);
    sqlite3_stmt *facts = PREPARE(database, "INSERT INTO windows VALUES (NULL, ?8, ?1, ?2, ?3, ?4, ?5, ?6, 0, ?7)",
                                  row->start, row->end, row->first, row->last, row->sampled, row->tier, (int64_t)bytes);
    if (facts)
        sqlite3_bind_text(facts, 8, row->jvm, -1, NULL);
    if (!change(database, facts, error))
        return false;
    sqlite3_stmt *content =
        prepare(database, "INSERT OR REPLACE INTO contents VALUES (last_insert_rowid(), ?)", NULL, 0);
    if (content)
        sqlite3_bind_blob64(content, 1, g_bytes_get_data(data, NULL), bytes, NULL);
    return change(database, content, error);
}

bool database_add(Database *database, const StoredRow *row, GBytes *data, const StoredRows *parts, GError **error)
{
    WRITE_SCOPE(database);
    bool fine = begin(database, error) && (!data || insert(database, row, data, error));
    for (guint i = 0; fine && parts && i < parts->list->len; i++)
        fine = change(database,
                      PREPARE(database, "UPDATE windows SET is_covered = 1 WHERE id = ?", stored_row(parts, i)->id),
                      error);
    return end(database, fine, error);
}

bool database_add_exit(Database *database, const char *jvm, ExitCause cause, int64_t unix_time, GError **error)
{
    WRITE_SCOPE(database);
    if (!begin(database, error))
        return false;
    sqlite3_stmt *statement = PREPARE(database, "INSERT OR REPLACE INTO exits VALUES (?2, ?3, ?1)", unix_time);
    if (statement) {
        sqlite3_bind_text(statement, 2, jvm, -1, NULL);
        sqlite3_bind_text(statement, 3, exit_cause_names[cause], -1, NULL);
    }
    return end(database,
               change(database, statement, error) &&
                   execute(database, "DELETE FROM exits WHERE jvm NOT IN (SELECT jvm FROM windows)", error),
               error);
}

static bool count_pages(const Database *database, int64_t *all, int64_t *free, int64_t *bytes, GError **error)
{
    return read_numbers(database, "PRAGMA page_count", &all, error) &&
           read_numbers(database, "PRAGMA freelist_count", &free, error) &&
           read_numbers(database, "PRAGMA page_size", &bytes, error);
}

bool database_measure(Database *database, DatabaseUsage *usage, GError **error)
{
    WRITE_SCOPE(database);
    int64_t all = 0, free = 0, bytes = 0;
    bool fine = connect_if_needed(database, error) && count_pages(database, &all, &free, &bytes, error) &&
                read_numbers(database,
                             "SELECT total(bytes), min(id), (SELECT min(id) FROM windows WHERE tier = 0), "
                             "(SELECT start_unix * (NOT is_covered) FROM windows WHERE tier = 0 ORDER BY id LIMIT 1) "
                             "FROM windows WHERE tier != 0",
                             (int64_t *[]){ &usage->merged_bytes, &usage->oldest[TIER_MERGED],
                                            &usage->oldest[TIER_WHOLE], &usage->oldest_unmerged_start },
                             error);
    usage->used_bytes = (all - free) * bytes;
    return fine;
}

bool database_remove(Database *database, int64_t id, GError **error)
{
    WRITE_SCOPE(database);
    bool fine = begin(database, error) &&
                change(database, PREPARE(database, "DELETE FROM windows WHERE id = ?", id), error) &&
                change(database, PREPARE(database, "DELETE FROM contents WHERE id = ?", id), error);
    return end(database, fine, error);
}

void database_shrink(Database *database, int64_t bytes)
{
    WRITE_SCOPE(database);
    int64_t all = 0, free = 0, page = 1;
    if (!database->connection || !count_pages(database, &all, &free, &page, NULL) || all * page <= bytes || free == 0)
        return;
    g_autofree char *sql = g_strdup_printf("PRAGMA incremental_vacuum(%" G_GINT64_FORMAT ")", all - bytes / page);
    execute(database, sql, NULL);
}

/* The lists are read from both ends, since each stops at the first page that is damaged. */
static int64_t copy_windows(Database *from, Database *to, bool *has_failed)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    int64_t copied = 0;
    for (int backwards = 0; backwards < 2; backwards++) {
        g_auto(StoredRows) rows = { 0 };
        list(from, backwards ? "SELECT " COLUMNS " FROM windows ORDER BY id DESC" : "SELECT " COLUMNS " FROM windows",
             NULL, &rows, NULL);
        for (guint i = 0; i < rows.list->len; i++) {
            const StoredRow *row = stored_row(&rows, backwards ? rows.list->len - 1 - i : i);
            g_autoptr(GBytes) data =
                g_hash_table_add(seen, GSIZE_TO_POINTER(row->id)) ? database_read(from, row->id, NULL) : NULL;
            bool is_copied = data && database_add(to, row, data, NULL, NULL);
            copied += is_copied;
            *has_failed |= data && !is_copied;
        }
    }
    return copied;
}

static void copy_exits(Database *from, Database *to)
{
    g_auto(StoredRows) rows = { 0 };
    database_list_last(to, &rows, NULL);
    for (guint i = 0; i < rows.list->len; i++) {
        ExitCause cause;
        int64_t time;
        if (database_find_exit(from, stored_row(&rows, i)->jvm, &cause, &time))
            database_add_exit(to, stored_row(&rows, i)->jvm, cause, time, NULL);
    }
    WRITE_SCOPE(to);
    if (to->connection)
        execute(to,
                "UPDATE windows SET is_covered = 1 WHERE tier = 0 AND start_monotonic < "
                "(SELECT max(end_monotonic) FROM windows AS merged WHERE merged.jvm = windows.jvm AND tier != 0)",
                NULL);
}

int64_t database_salvage(Database *database, bool *is_kept)
{
    g_autofree char *aside = g_strconcat(database->path, DAMAGED_SUFFIX, NULL);
    g_autofree char *journal = g_strconcat(database->path, JOURNAL_SUFFIX, NULL);
    pthread_mutex_lock(&database->mutex);
    disconnect(database);
    bool is_aside = rename(database->path, aside) == 0;
    unlink(journal);
    pthread_mutex_unlock(&database->mutex);
    Database damaged = { PTHREAD_MUTEX_INITIALIZER, aside };
    /* This lets SQLite read a file that has been cut short. */
    if (is_aside && sqlite3_open_v2(aside, &damaged.connection, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK)
        execute(&damaged, "PRAGMA writable_schema = ON; PRAGMA cell_size_check = ON; PRAGMA cache_size = -256", NULL);
    *is_kept = false;
    int64_t copied = is_aside ? copy_windows(&damaged, database, is_kept) : 0;
    *is_kept |= copied == 0;
    if (copied > 0)
        copy_exits(&damaged, database);
    disconnect(&damaged);
    if (!*is_kept)
        unlink(aside);
    return copied;
}
