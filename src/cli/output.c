#include "cli/output.h"

#include "base/descriptor.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

char *output_path(const Options *options, int pid, const char *part)
{
    const char *pattern = options_get(options, "file");
    if (!pattern || strcmp(pattern, "-") == 0)
        return NULL;
    static char *time; /* the same for all files of one command */
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    time = time ? time : g_date_time_format(now, "%Y%m%d-%H%M%S");
    GString *path = g_string_new(NULL);
    for (const char *at = pattern; *at; at++) {
        bool special = *at == '%' && at[1] && strchr("pt%", at[1]);
        at += special;
        if (special && *at == 'p')
            g_string_append_printf(path, "%d", pid);
        else
            g_string_append_len(path, special && *at == 't' ? time : at, special && *at == 't' ? -1 : 1);
    }
    const char *base = strrchr(path->str, '/') ? strrchr(path->str, '/') + 1 : path->str,
               *dot = *base ? strchr(base + 1, '.') : NULL;
    g_autofree char *inserted = part ? g_strdelimit(g_strconcat("-", part, NULL), "/*", '_') : g_strdup("");
    return g_string_free(g_string_insert(path, dot ? dot - path->str : -1, inserted), FALSE);
}

bool output_check(const Options *options, int pid, bool binary, GError **error)
{
    g_autofree char *path = output_path(options, pid, NULL);
    if (!path)
        return !binary || !isatty(STDOUT_FILENO) || fail(error, "that format is not text; name a file with -f");
    g_autofree char *directory = g_path_get_dirname(path);
    if (!*path || g_file_test(path, G_FILE_TEST_IS_DIR))
        return fail(error, "cannot write \"%s\": give a file's name", path);
    return access(g_file_test(path, G_FILE_TEST_EXISTS) ? path : directory, W_OK) == 0 ||
           fail(error, "cannot write %s: %s", path, g_strerror(errno));
}

static bool write_and_close(int fd, GBytes *bytes)
{
    bool written = fd >= 0 && descriptor_write_all(fd, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    int cause = errno;
    if (fd >= 0 && close(fd) != 0)
        return false;
    errno = cause;
    return written;
}

bool output_write(const char *path, GBytes *bytes, GError **error)
{
    if (write_and_close(path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666) : dup(STDOUT_FILENO),
                        bytes) ||
        errno == EPIPE) {
        if (path && isatty(STDERR_FILENO))
            (void)fprintf(stderr, "Wrote %s\n", path);
        return true;
    }
    const char *cause = g_strerror(errno);
    g_autofree char *rescue = NULL;
    bool rescued = write_and_close(g_file_open_tmp("sidelight-XXXXXX", &rescue, NULL), bytes);
    return fail(error, "cannot write %s: %s%s%s", path ? path : "the output", cause,
                rescued ? "; the result is in " : "", rescued ? rescue : "");
}

bool output_write_text(const Options *options, int pid, GString *text, GError **error)
{
    g_autoptr(GBytes) bytes = g_string_free_to_bytes(text);
    g_autofree char *path = output_path(options, pid, NULL);
    return output_write(path, bytes, error);
}
