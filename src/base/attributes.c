#include "base/attributes.h"

#include "base/error.h"

#include <string.h>

static void clear_attribute(void *element)
{
    Attribute *attribute = element;
    g_free(attribute->key);
    g_free(attribute->value);
}

GArray *attributes_create(void)
{
    GArray *attributes = g_array_new(FALSE, FALSE, sizeof(Attribute));
    g_array_set_clear_func(attributes, clear_attribute);
    return attributes;
}

static Attribute *find(const GArray *attributes, const char *key)
{
    for (guint i = 0; i < attributes->len; i++)
        if (strcmp(g_array_index(attributes, Attribute, i).key, key) == 0)
            return &g_array_index(attributes, Attribute, i);
    return NULL;
}

void attributes_set(GArray *attributes, const char *key, const char *value)
{
    if (!value || !*value)
        return;
    Attribute attribute = { g_utf8_make_valid(key, -1), g_utf8_make_valid(value, -1) };
    Attribute *earlier = find(attributes, attribute.key);
    if (earlier) {
        clear_attribute(earlier);
        *earlier = attribute;
    } else {
        g_array_append_val(attributes, attribute);
    }
}

void attributes_set_all(GArray *attributes, const GArray *others)
{
    for (guint i = 0; i < others->len; i++)
        attributes_set(attributes, g_array_index(others, Attribute, i).key, g_array_index(others, Attribute, i).value);
}

const char *attributes_get(const GArray *attributes, const char *key)
{
    const Attribute *attribute = find(attributes, key);
    return attribute ? attribute->value : NULL;
}

static char *decode(char *text, bool percent_encoded)
{
    g_strstrip(text);
    return percent_encoded ? g_uri_unescape_string(text, NULL) : g_strdup(text);
}

bool attributes_parse(GArray *attributes, const char *text, bool percent_encoded, GError **error)
{
    g_autoptr(GArray) parsed = attributes_create();
    g_auto(GStrv) pairs = g_strsplit(text, ",", -1);
    for (int i = 0; pairs[i]; i++) {
        if (!*g_strstrip(pairs[i]))
            continue;
        char *equals = strchr(pairs[i], '=');
        /* The text is not repeated: it may be a secret. */
        if (!equals || equals == pairs[i])
            return fail(error, "entry %d is not key=value", i + 1);
        *equals = '\0';
        g_autofree char *key = decode(pairs[i], percent_encoded);
        g_autofree char *value = decode(equals + 1, percent_encoded);
        if (!key || !value)
            return fail(error, "entry %d has a bad percent escape", i + 1);
        attributes_set(parsed, key, value);
    }
    attributes_set_all(attributes, parsed);
    return true;
}
