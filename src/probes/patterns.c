#include "probes/patterns.h"

#include "base/error.h"
#include "base/text.h"

#include <string.h>

static const char *last_separator(const char *pattern)
{
    const char *dot = strrchr(pattern, '.'), *slash = strrchr(pattern, '/');
    return !dot || (slash && slash > dot) ? slash : dot;
}

bool patterns_check(char **patterns, GError **error)
{
    bool includes = false;
    for (; patterns && *patterns; patterns++) {
        const char *separator = last_separator(*patterns);
        if (!g_utf8_validate(*patterns, -1, NULL))
            return fail(error, "a pattern is not UTF-8");
        if (strpbrk(*patterns, "( ") || strstr(*patterns, "::"))
            return fail(error, "\"%s\" is not a pattern; write package.Class.method, with no parameters", *patterns);
        if (**patterns != '!' && (!separator || separator == *patterns || !separator[1]))
            return fail(error, "\"%s\" names no class and method; write package.Class.method, with * for any part",
                        *patterns);
        includes = includes || **patterns != '!';
    }
    return includes || fail(error, "no method is named; give a pattern such as com.acme.Example.loop*");
}

bool patterns_choose(char **patterns, const char *method)
{
    bool chosen = false;
    for (; *patterns; patterns++) {
        if (**patterns == '!' && text_matches(*patterns + 1, method))
            return false;
        chosen = chosen || (**patterns != '!' && text_matches(*patterns, method));
    }
    return chosen;
}

/* A class file writes a character beyond 16 bits in its own way, so a star stands in for one. */
static void append_signature(GString *out, const char *start, const char *end)
{
    g_string_append_c(out, 'L');
    for (const char *at = start; at < end; at = g_utf8_next_char(at))
        g_string_append_unichar(out, *at == '.' ? '/' : g_utf8_get_char(at) > 0xffff ? '*' : g_utf8_get_char(at));
    g_string_append_len(out, ";", 2);
}

void patterns_append_classes(GString *out, char **patterns)
{
    for (; *patterns; patterns++) {
        if (**patterns == '!')
            continue;
        const char *separator = last_separator(*patterns), *star = strchr(separator, '*');
        append_signature(out, *patterns, separator);
        /* In com.acme.*, the star also stands for the class. */
        if (star)
            append_signature(out, *patterns, star + 1);
    }
}

bool patterns_name_class(const char *pattern, const char *class_name)
{
    const char *separator = last_separator(pattern);
    g_autofree char *class_part = separator ? g_strndup(pattern, (size_t)(separator - pattern)) : NULL;
    return class_part && text_matches(class_part, class_name);
}

bool patterns_reach_class(char **patterns, const char *signature)
{
    g_autoptr(GString) classes = g_string_new(NULL);
    patterns_append_classes(classes, patterns);
    for (size_t at = 0; at < classes->len; at += strlen(classes->str + at) + 1)
        if (text_matches(classes->str + at, signature))
            return true;
    return false;
}
