/* descriptor.h: file descriptors that close themselves, and whole small files.
 * Ownership: the caller closes or frees what is returned.
 * Threads: any; it keeps no state.
 * Memory: the limit that is given, or 1 MiB for a text or a line. */
#pragma once
#include <glib.h>
#include <stdbool.h>

void descriptor_close(int *fd); /* accepts -1, and leaves -1 */
#define auto_fd __attribute__((cleanup(descriptor_close))) int

static inline int descriptor_steal(int *fd)
{
    int stolen = *fd;
    *fd = -1;
    return stolen;
}

/* Reads from the start, up to limit bytes. Returns NULL with errno set. */
GString *descriptor_read_all(int fd, size_t limit);
GString *descriptor_read_file(int directory, const char *path, size_t limit);
/* A small UTF-8 file's text, without a byte order mark or blanks around it. An error has the path, and no content. */
char *descriptor_read_text(const char *path, GError **error);
/* The same for a token or a password, which is one line. */
char *descriptor_read_line(const char *path, GError **error);
/* Opens a path as a process with that root would see it: no symlink leads out of the root. */
int descriptor_open_in_root(int root, const char *path, int flags);
/* The same, for reading, and only if it is a regular file: a device or a pipe is never opened. */
int descriptor_open_regular_in_root(int root, const char *path);
bool descriptor_write_all(int fd, const void *data, size_t bytes);

/* Takes flock's lock, unless another process keeps it. A file system that has no locks is taken on trust. */
bool descriptor_lock(int fd);

/* For an eventfd. */
void descriptor_signal(int fd);
void descriptor_clear_signal(int fd);
