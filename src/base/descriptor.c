#include "base/descriptor.h"

#include "base/error.h"
#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { SYMLINK_LIMIT = 40, TEXT_FILE_LIMIT = 1 << 20 };

void descriptor_close(int *fd)
{
    int saved_errno = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved_errno;
}

GString *descriptor_read_all(int fd, size_t limit)
{
    g_autoptr(GString) text = g_string_new(NULL);
    char piece[8192];
    lseek(fd, 0, SEEK_SET);
    while (text->len < limit) {
        ssize_t bytes = read(fd, piece, MIN(sizeof piece, limit - text->len));
        if (bytes == 0)
            break;
        if (bytes < 0 && errno != EINTR)
            return NULL;
        g_string_append_len(text, piece, MAX(bytes, 0));
    }
    return g_steal_pointer(&text);
}

GString *descriptor_read_file(int directory, const char *path, size_t limit)
{
    auto_fd fd = openat(directory, path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? NULL : descriptor_read_all(fd, limit);
}

char *descriptor_read_text(const char *path, GError **error)
{
    g_autoptr(GString) text = descriptor_read_file(AT_FDCWD, path, TEXT_FILE_LIMIT + 1);
    if (!text)
        fail(error, "cannot read %s: %s", path, g_strerror(errno));
    else if (text->len > TEXT_FILE_LIMIT)
        fail(error, "%s is larger than %d MiB", path, TEXT_FILE_LIMIT >> 20);
    else if (!g_utf8_validate_len(text->str, text->len, NULL)) /* which refuses a zero byte too */
        fail(error, "%s is not UTF-8 text; save it as UTF-8", path);
    else
        return g_strstrip(g_strdup(text_after_byte_order_mark(text->str)));
    return NULL;
}

char *descriptor_read_line(const char *path, GError **error)
{
    g_autofree char *text = descriptor_read_text(path, error);
    if (text && text_has_control_character(text)) {
        fail(error, "%s must hold one line, with no control character", path);
        return NULL;
    }
    return g_steal_pointer(&text);
}

/* For kernels before 5.6 and seccomp profiles that hide openat2: one component at a time. */
static int walk_in_root(int root, const char *path, int flags)
{
    g_autofree char *rest = g_canonicalize_filename(path, "/");
    g_autoptr(GString) walked = g_string_new("/");
    auto_fd at = fcntl(root, F_DUPFD_CLOEXEC, 0);
    const char *next = rest;
    for (int links = 0; links < SYMLINK_LIMIT;) {
        next += strspn(next, "/");
        g_autofree char *name = *next ? g_strndup(next, strcspn(next, "/")) : g_strdup(".");
        next += strcspn(next, "/");
        char target[4096] = "";
        if (readlinkat(at, name, target, sizeof target - 1) > 0) {
            g_autofree char *joined = g_strconcat(target, next, NULL);
            g_free(rest);
            next = rest = g_canonicalize_filename(joined, walked->str);
            g_string_assign(walked, "/");
            descriptor_close(&at);
            at = fcntl(root, F_DUPFD_CLOEXEC, 0);
            links++;
            continue;
        }
        int opened = openat(at, name, (*next ? O_PATH | O_DIRECTORY : flags) | O_NOFOLLOW | O_CLOEXEC);
        if (opened < 0 || !*next)
            return opened;
        g_string_append_printf(walked, "%s/", name);
        descriptor_close(&at);
        at = opened;
    }
    errno = ELOOP;
    return -1;
}

int descriptor_open_in_root(int root, const char *path, int flags)
{
    struct open_how how = { .flags = (unsigned)(flags | O_CLOEXEC),
                            .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
    int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    return fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN) ? walk_in_root(root, path, flags) : fd;
}

int descriptor_open_regular_in_root(int root, const char *path)
{
    auto_fd place = descriptor_open_in_root(root, path, O_PATH);
    struct stat status;
    if (place < 0 || fstat(place, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    g_autofree char *same_file = g_strdup_printf("/proc/self/fd/%d", place);
    return open(same_file, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

bool descriptor_write_all(int fd, const void *data, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t written = write(fd, (const char *)data + done, bytes - done);
        if (written < 0 && errno != EINTR)
            return false;
        done += (size_t)MAX(written, 0);
    }
    return true;
}

void descriptor_signal(int fd)
{
    eventfd_write(fd, 1);
}

void descriptor_clear_signal(int fd)
{
    eventfd_t count;
    eventfd_read(fd, &count);
}

/* A sidecar that was just killed may hold the lock for a moment more. */
bool descriptor_lock(int fd)
{
    enum { ATTEMPTS = 100, PAUSE_MICROSECONDS = 10000 };
    for (int attempt = 0; flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; attempt++) {
        if (attempt == ATTEMPTS)
            return false;
        g_usleep(PAUSE_MICROSECONDS);
    }
    return true;
}
