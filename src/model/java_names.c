#include "model/java_names.h"

#include <string.h>

size_t java_name_owner_length(const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot ? (size_t)(dot - name) : 0;
}

char *java_name_directory(const char *method)
{
    char *name = g_strndup(method, strcspn(method, "("));
    name[java_name_owner_length(name)] = '\0';
    size_t package = java_name_owner_length(name);
    name[package ? package + 1 : 0] = '\0';
    return g_strdelimit(name, ".", '/');
}

const char *java_name_of_primitive(char letter)
{
    static const char letters[] = "ZBCSIJFD";
    static const char *const names[] = { "boolean", "byte", "char", "short", "int", "long", "float", "double" };
    const char *found = letter ? strchr(letters, letter) : NULL;
    return found ? names[found - letters] : NULL;
}

/* Returns what follows the type. */
static const char *append_type(GString *out, const char *at, bool without_package)
{
    size_t dimensions = strspn(at, "[");
    at += dimensions;
    if (*at == 'L') {
        g_autofree char *name = g_strdelimit(g_strndup(at + 1, strcspn(at + 1, ";")), "/", '.');
        g_string_append(out, without_package && strchr(name, '.') ? strrchr(name, '.') + 1 : name);
        at += 1 + strlen(name);
    } else {
        g_string_append(out, java_name_of_primitive(*at) ? java_name_of_primitive(*at) : "?");
    }
    while (dimensions-- > 0)
        g_string_append(out, "[]");
    return *at ? g_utf8_next_char(at) : at;
}

void java_name_append_parameters(GString *out, const char *descriptor, bool without_packages)
{
    if (*descriptor != '(')
        return;
    g_string_append_c(out, '(');
    for (const char *at = descriptor + 1; *at && *at != ')';) {
        g_string_append(out, at > descriptor + 1 ? ", " : "");
        at = append_type(out, at, without_packages);
    }
    g_string_append_c(out, ')');
}
