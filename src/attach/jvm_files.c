#include "attach/jvm_files.h"

#include "attach/launch.h"
#include "base/descriptor.h"
#include "base/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unzip.h>

enum { FILE_LIMIT = 256 << 10, LISTING_LIMIT = 1024, OPEN_LIMIT = 1024, ENTRY_LIMIT = 500000, ENTRY_NAME_LIMIT = 256 };

static int open_regular(JvmFiles *files, const char *path)
{
    g_autofree char *absolute = launch_absolute_path(files->process, path);
    return files->opened++ < OPEN_LIMIT ? descriptor_open_regular_in_root(files->root, absolute) : -1;
}

static bool go_to_entry(JvmFiles *files, unzFile jar, const char *name)
{
    for (int result = unzGoToFirstFile(jar); result == UNZ_OK && files->entries_seen++ < ENTRY_LIMIT;
         result = unzGoToNextFile(jar)) {
        char own[ENTRY_NAME_LIMIT] = "";
        if (unzGetCurrentFileInfo64(jar, NULL, own, sizeof own - 1, NULL, 0, NULL, 0) == UNZ_OK &&
            strcmp(own, name) == 0)
            return true;
    }
    return false;
}

/* Both sizes count, since any amount of compressed data can stand for nothing. */
static GString *read_entry(unzFile jar)
{
    unz_file_info64 entry;
    if (unzGetCurrentFileInfo64(jar, &entry, NULL, 0, NULL, 0, NULL, 0) != UNZ_OK ||
        MAX(entry.compressed_size, entry.uncompressed_size) > FILE_LIMIT || unzOpenCurrentFile(jar) != UNZ_OK)
        return NULL;
    g_autoptr(GString) text = g_string_set_size(g_string_new(NULL), entry.uncompressed_size);
    bool whole = unzReadCurrentFile(jar, text->str, (unsigned)text->len) == (int)text->len;
    return unzCloseCurrentFile(jar) == UNZ_OK && whole ? g_steal_pointer(&text) : NULL;
}

static GString *read_from_jar(JvmFiles *files, int fd, const char *name)
{
    g_autofree char *same_file = g_strdup_printf("/proc/self/fd/%d", fd);
    unzFile jar = unzOpen64(same_file);
    if (!jar)
        return NULL;
    GString *text = go_to_entry(files, jar, name) ? read_entry(jar) : NULL;
    unzClose(jar);
    return text;
}

GString *jvm_files_read(JvmFiles *files, const char *container, const char *name)
{
    auto_fd jar = open_regular(files, container);
    if (jar >= 0)
        return read_from_jar(files, jar, name);
    g_autofree char *path = g_build_filename(container, name, NULL);
    auto_fd fd = open_regular(files, path);
    g_autoptr(GString) text = fd < 0 ? NULL : descriptor_read_all(fd, FILE_LIMIT + 1);
    return text && text->len <= FILE_LIMIT ? g_steal_pointer(&text) : NULL;
}

static int open_directory(const JvmFiles *files, const char *path, int flags)
{
    g_autofree char *absolute = launch_absolute_path(files->process, path);
    return descriptor_open_in_root(files->root, absolute, flags | O_DIRECTORY);
}

static bool is_directory(const JvmFiles *files, const char *parent, const char *name)
{
    g_autofree char *path = g_build_filename(parent, name, NULL);
    auto_fd fd = open_directory(files, path, O_PATH);
    return fd >= 0;
}

GStrv jvm_files_list(JvmFiles *files, const char *directory)
{
    GPtrArray *names = g_ptr_array_new();
    auto_fd fd = files->opened++ < OPEN_LIMIT ? open_directory(files, directory, O_RDONLY) : -1;
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (listing) {
        descriptor_steal(&fd);
        for (const struct dirent *entry; names->len < LISTING_LIMIT && (entry = readdir(listing));)
            if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
                g_ptr_array_add(
                    names, g_strconcat(entry->d_name, is_directory(files, directory, entry->d_name) ? "/" : "", NULL));
        closedir(listing);
    }
    g_ptr_array_sort(names, text_compare_elements);
    g_ptr_array_add(names, NULL);
    return (GStrv)g_ptr_array_free(names, FALSE);
}
