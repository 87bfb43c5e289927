/* The tarball's bin/sidelight. A program cannot name its dynamic loader by a relative path, so this static one starts
 * the real program through the loader beside it. It sets no variable, which the program of "run" would inherit. */
#include <err.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char *path_in(const char *home, const char *name)
{
    char *path = NULL;
    if (asprintf(&path, "%s/%s", home, name) < 0)
        err(EXIT_FAILURE, "asprintf");
    return path;
}

int main(int argc, char **argv)
{
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        err(EXIT_FAILURE, "cannot read /proc/self/exe");
    const char *home = dirname(dirname(self));
    /* The loader takes these for separators and for the start of a variable. */
    if (strpbrk(home, ":;$"))
        errx(EXIT_FAILURE, "cannot run from %s: move it to a path without ':', ';' and '$'", home);

    /* A process is named after the file that it runs, so the loader has the program's name. */
    char *start[] = { path_in(home, "lib/sidelight"), (char *)"--library-path", path_in(home, "lib"),
                      path_in(home, "libexec/sidelight") };
    char **words = calloc(sizeof start / sizeof *start + (size_t)argc + 1, sizeof *words);
    if (!words)
        err(EXIT_FAILURE, "calloc");
    memcpy(mempcpy(words, start, sizeof start), argv + 1, (size_t)argc * sizeof *argv);
    execv(*words, words);
    err(EXIT_FAILURE, "cannot run %s", *words);
}
