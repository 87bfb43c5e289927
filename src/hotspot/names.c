#include "hotspot/names.h"

#include "base/text.h"
#include "model/java_names.h"

#include <string.h>

/* Each match is removed. \K leaves what stands before it in place. */
static const char generated_parts[] = "[+./]0x[0-9a-f]+$" /* hidden classes */
                                      "|/[0-9]+$"         /* their forerunners */
                                      "|\\$\\$Lambda\\K\\$[0-9]+"
                                      "|\\$Proxy\\K[0-9]+"
                                      "|^(?:jdk/proxy|com/sun/proxy/jdk/proxy|jdk/MHProxy)\\K[0-9]+"
                                      "|/Generated[A-Za-z]*Accessor\\K[0-9]+"
                                      "|By[A-Za-z]*(?:CGLIB|Guice)\\K\\$\\$[0-9a-f]+"
                                      "|\\$(?:ByteBuddy|HibernateProxy|MockitoMock|auxiliary)\\K\\$[0-9A-Za-z]+"
                                      "|_\\$\\$_(?:jvst|javassist)\\K[0-9a-f_]+";

static char *without_generated_parts(const char *name)
{
    static GRegex *pattern;
    if (g_once_init_enter(&pattern))
        g_once_init_leave(&pattern, g_regex_new(generated_parts, 0, 0, NULL));
    char *stable = strpbrk(name, "0123456789$") ? g_regex_replace_literal(pattern, name, -1, 0, "", 0, NULL) : NULL;
    return stable ? stable : g_strdup(name);
}

char *class_name_from_internal(const char *bytes, size_t length)
{
    g_autofree char *name = text_from_java(bytes, length);
    return g_strdelimit(without_generated_parts(name), "/", '.');
}

char *class_name_from_signature(const char *bytes, size_t length)
{
    size_t dimensions = 0;
    while (dimensions < length && bytes[dimensions] == '[')
        dimensions++;
    const char *element = bytes + dimensions;
    length -= dimensions;
    const char *primitive = length == 1 ? java_name_of_primitive(*element) : NULL;
    if (length > 1 && *element == 'L') {
        length -= element[length - 1] == ';' ? 2 : 1;
        element++;
    }
    g_autofree char *element_name = primitive ? g_strdup(primitive) : class_name_from_internal(element, length);
    GString *name = g_string_new(element_name);
    while (dimensions-- > 0)
        g_string_append(name, "[]");
    return g_string_free(name, FALSE);
}
