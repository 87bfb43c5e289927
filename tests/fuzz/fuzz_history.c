/* The input is a history.db, or one window's bytes as they are before compression. */
#include "base/clock.h"
#include "model/profile.h"
#include "store/cutting.h"
#include "store/disk_history.h"
#include "store/merging.h"
#include "store/selection.h"
#include "store/window_codec.h"

static void use(const GPtrArray *windows)
{
    g_autoptr(GPtrArray) parts = window_list_create();
    for (guint i = 0; i < windows->len; i++) {
        Window *window = windows->pdata[i];
        g_ptr_array_add(parts, window_cut(window, window->start + MILLISECOND, window->end - MILLISECOND));
        g_ptr_array_add(parts, window_of_totals(window));
        g_ptr_array_add(parts, window_merge_within((Window *[]){ window, window }, 2, 4));
    }
    for (const char *const *name = (const char *const[]){ "wall", "heap", "lock", NULL }; *name; name++)
        profile_destroy(
            profile_build(profile_type_find(*name), parts, (ProfileOptions){ .with_times = true, .ids = IDS_ALL }));
}

static void read_file(const uint8_t *data, size_t size)
{
    const char *directory = g_getenv("SCRATCH");
    g_autofree char *path = g_build_filename(directory, DATABASE_FILE, NULL);
    g_assert_true(
        g_file_set_contents_full(path, (const char *)data, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    DiskHistory *disk = disk_history_open(directory, 0, NULL);
    if (!disk)
        return;
    g_array_unref(disk_history_list_jvms(disk, 2));
    Selection selection = { INT64_MIN, INT64_MAX, .allowed_bytes = 1 << 16 };
    g_autoptr(GPtrArray) none = window_list_create();
    g_autoptr(GPtrArray) windows = selection_read(&selection, disk->database, none);
    use(windows);
    g_free(selection.problem);
    disk_history_close(disk, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size > 0 && *data == 'S') {
        read_file(data, size);
        return 0;
    }
    g_autoptr(GBytes) bytes = g_bytes_new_static(data, size);
    g_autoptr(GPtrArray) windows = window_list_create();
    Window *window = window_decode(bytes, NULL);
    if (window)
        g_ptr_array_add(windows, window);
    use(windows);
    return 0;
}
