#include "unwind/library_names.h"

#include "base/text.h"

#include <limits.h>
#include <string.h>

/* A UUID, a long number in hexadecimal, or the digits of File.createTempFile. */
#define RANDOM \
    "(?:[0-9a-f]{8}(?:[-_][0-9a-f]{4}){3}[-_][0-9a-f]{12}|(?<![0-9A-Za-z])[0-9a-f]{12,}(?![0-9A-Za-z])|[0-9]{7,})"

/* Each match is removed. \K leaves what stands before it in place. */
static const char random_parts[] = "^.*" RANDOM "[-_](?=lib)"                    /* before the library's own name */
                                   "|(?:x86_|aarch_?|amd|arm|linux)64\\K" RANDOM /* those two digits are not random */
                                   "|^" RANDOM "[-_]"
                                   "|(?:[-.][0-9]+)*?[-_.]?" RANDOM; /* with a version, whose end cannot be told */

static char *without_random_parts(const char *name)
{
    static GRegex *pattern;
    if (g_once_init_enter(&pattern))
        g_once_init_leave(&pattern, g_regex_new(random_parts, 0, 0, NULL));
    char *stable = g_regex_replace_literal(pattern, name, -1, 0, "", 0, NULL);
    return stable ? stable : g_strdup(name);
}

/* Netty's has its release in it, as in libnetty_tcnative-2.0.61.Final.so. */
static char *without_release(const char *soname)
{
    static GRegex *pattern;
    if (g_once_init_enter(&pattern))
        g_once_init_leave(&pattern, g_regex_new("(?<=.)-[0-9]+(?:\\.\\w+){2,}(?=\\.so$)", 0, 0, NULL));
    char *stable = g_regex_replace_literal(pattern, soname, -1, 0, "", 0, NULL);
    return stable ? stable : g_strdup(soname);
}

static char *last_component(const char *path)
{
    g_autofree char *name = text_file_name(path);
    return g_strdup(name + (g_str_has_prefix(name, "memfd:") ? strlen("memfd:") : 0));
}

char *library_name(const char *path, const char *soname, const char *content)
{
    if (*path == '[')
        return text_from_java(path + 1, strcspn(path + 1, "]"));
    g_autofree char *file = last_component(path), *own = last_component(soname ? soname : "");
    if (strstr(file, "libsidelight"))
        return g_strdup("libsidelight.so");
    if (*own)
        return without_release(own);
    g_autofree char *stable = without_random_parts(file);
    if (strcmp(stable, file) == 0 || (*stable != '.' && strstr(stable, ".so")))
        return g_steal_pointer(&stable);
    /* JNA calls every library jnaNUMBER.tmp, so only their content tells them apart. */
    int stem = (int)strcspn(stable, ".");
    return g_strdup_printf("%.*s%s%.8s.so", stem, stable, stem ? "-" : "", content);
}
