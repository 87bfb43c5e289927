#include "cli/output.h"

#include "base/descriptor.h"
#include "base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The same for all files of one round. */
static char *round_time;
static unsigned round_number;

void output_begin_round(unsigned number)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_free(round_time);
    round_time = g_date_time_format(now, "%Y%m%d-%H%M%S");
    round_number = number;
}

/* Moves *at past {TEXT}, if that is there, and returns the text. */
static char *take_braces(const char **at)
{
    const char *start = *at, *end = *start == '{' ? strchr(start, '}') : NULL;
    *at = end ? end + 1 : start;
    return end ? g_strndup(start + 1, (size_t)(end - start - 1)) : NULL;
}

/* *at is after a percent sign, and is moved past what belongs to it. */
static bool expand(GString *path, const char **at, int pid, GError **error)
{
    char letter = **at;
    *at += letter && strchr("ptn%", letter);
    g_autofree char *argument = letter == 'n' || letter == '{' ? take_braces(at) : NULL;
    guint64 files = G_MAXUINT;
    if (letter == 'n' && argument && !g_ascii_string_to_unsigned(argument, 10, 1, G_MAXUINT, &files, NULL))
        return fail(error, "-f: %%n{%s} needs a number of files, as in %%n{24}", argument);
    if (letter == '{' && argument && !g_getenv(argument))
        return fail(error, "-f: %%{%s} names a variable that is not set for this command", argument);
    if (letter == 'p' || letter == 'n')
        g_string_append_printf(path, "%u", letter == 'p' ? (unsigned)pid : round_number % (unsigned)files);
    else
        g_string_append(path, letter == 't' ? round_time : argument ? g_getenv(argument) : "%");
    return true;
}

static bool expand_all(GString *path, const char *pattern, int pid, GError **error)
{
    if (!round_time)
        output_begin_round(0);
    for (const char *at = pattern ? pattern : ""; *at;) {
        if (*at++ != '%')
            g_string_append_c(path, at[-1]);
        else if (!expand(path, &at, pid, error))
            return false;
    }
    return true;
}

bool output_check_pattern(const Options *options, GError **error)
{
    g_autoptr(GString) path = g_string_new(NULL);
    return expand_all(path, options_get(options, "file"), 0, error);
}

char *output_path(const Options *options, int pid, const char *part)
{
    const char *pattern = options_get(options, "file");
    if (!pattern || strcmp(pattern, "-") == 0)
        return NULL;
    GString *path = g_string_new(NULL);
    expand_all(path, pattern, pid, NULL);
    const char *base = strrchr(path->str, '/') ? strrchr(path->str, '/') + 1 : path->str,
               *dot = *base ? strchr(base + 1, '.') : NULL;
    g_autofree char *inserted = part ? g_strdelimit(g_strconcat("-", part, NULL), "/*", '_') : g_strdup("");
    return g_string_free(g_string_insert(path, dot ? dot - path->str : -1, inserted), FALSE);
}

bool output_check(const Options *options, int pid, bool binary, GError **error)
{
    if (!output_check_pattern(options, error))
        return false;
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
