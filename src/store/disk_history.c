#include "store/disk_history.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "store/stored_window.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

enum { WINDOWS_TO_TRY = 8 };

static int lock_directory(const char *directory, GError **error)
{
    g_autofree char *path = g_build_filename(directory, "history.lock", NULL);
    auto_fd lock = g_mkdir_with_parents(directory, 0700) == 0 ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    /* A disk that is full now may have room later. */
    if (lock < 0 && errno != ENOSPC && errno != EDQUOT)
        fail(error, "history.dir: cannot write to %s: %s", directory, g_strerror(errno));
    else if (lock >= 0 && !descriptor_lock(lock))
        fail(error, "history.dir: another sidecar is using %s; give each its own", directory);
    return *error ? -1 : descriptor_steal(&lock);
}

DiskHistory *disk_history_open(const char *directory, int64_t limit, GError **error)
{
    g_autoptr(GError) problem = NULL;
    DiskHistory disk = { database_create(directory, limit > 0),
                         .lock = limit ? lock_directory(directory, &problem) : -1 };
    g_auto(StoredRows) rows = { 0 };
    if (!limit && !database_list_last(disk.database, &rows, &problem) && problem->code == DATABASE_DAMAGED)
        g_prefix_error(&problem, "a sidecar with this history.dir saves what it can of a damaged file: ");
    if (problem) {
        database_destroy(disk.database);
        g_propagate_error(error, g_steal_pointer(&problem));
        return NULL;
    }
    disk.writer = limit ? disk_writer_start(disk.database, limit) : NULL;
    return g_memdup2(&disk, sizeof disk);
}

bool disk_history_close(DiskHistory *disk, int64_t deadline)
{
    if (!disk)
        return true;
    if (disk->writer && !disk_writer_finish(disk->writer, deadline))
        return false;
    database_destroy(disk->database);
    descriptor_close(&disk->lock);
    g_free(disk);
    return true;
}

Window *disk_history_last_window(DiskHistory *disk, const char *jvm)
{
    g_auto(StoredRows) rows = { 0 };
    database_list(disk->database, 0, INT64_MAX, &rows, NULL);
    Window *window = NULL;
    for (guint i = rows.list->len, tried = 0; i-- > 0 && !window && tried < WINDOWS_TO_TRY;)
        if (strcmp(stored_row(&rows, i)->jvm, jvm) == 0 && ++tried)
            window = stored_window_load(disk->database, stored_row(&rows, i), NULL);
    return window;
}

static void clear_jvm(void *jvm)
{
    resource_release(((StoredJvm *)jvm)->resource);
}

GArray *disk_history_list_jvms(DiskHistory *disk, guint most)
{
    GArray *jvms = g_array_new(FALSE, FALSE, sizeof(StoredJvm));
    g_array_set_clear_func(jvms, clear_jvm);
    g_auto(StoredRows) rows = { 0 };
    database_list_last(disk->database, &rows, NULL);
    for (guint i = rows.list->len - MIN(rows.list->len, most); i < rows.list->len; i++) {
        const StoredRow *row = stored_row(&rows, i);
        g_autoptr(Window) last = stored_window_load(disk->database, row, NULL);
        if (!last && !(last = disk_history_last_window(disk, row->jvm)))
            continue;
        StoredJvm jvm = { resource_hold(last->resource), .ended_at = last->end };
        if (memory_course_length(last->memory) > 0)
            jvm.memory = *memory_course_at(last->memory, last->memory->len - 1);
        int64_t exited_at;
        jvm.has_exited = database_find_exit(disk->database, row->jvm, &jvm.exit_cause, &exited_at);
        jvm.ended_at = jvm.has_exited ? clock_from_unix(exited_at) : jvm.ended_at;
        g_array_append_val(jvms, jvm);
    }
    return jvms;
}
