#include "config/yaml_file.h"

#include "base/error.h"
#include "config/table.h"

#include <string.h>
#include <yaml.h>

typedef struct {
    Settings *settings;
    GHashTable *salvaged; /* if not NULL, values go here as text instead, and unknown keys are skipped */
    yaml_document_t document;
    GHashTable *lines; /* on which each setting was given */
    const char *text;
    size_t length, line;
} YamlReader;

static const char *scalar_text(const yaml_node_t *node)
{
    const char *text = node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
    return text && strlen(text) == node->data.scalar.length ? text : NULL;
}

static bool is_null(const yaml_node_t *node)
{
    const char *text = scalar_text(node);
    return text && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           (!*text || strcmp(text, "~") == 0 || g_ascii_strcasecmp(text, "null") == 0);
}

static const yaml_node_t *node_at(YamlReader *reader, int index)
{
    return yaml_document_get_node(&reader->document, index);
}

static bool collect_items(YamlReader *reader, const yaml_node_t *node, bool escape, GPtrArray *items)
{
    if (node->type == YAML_SEQUENCE_NODE) {
        for (const yaml_node_item_t *item = node->data.sequence.items.start; item < node->data.sequence.items.top;
             item++) {
            const char *text = scalar_text(node_at(reader, *item));
            if (!text)
                return false;
            g_ptr_array_add(items, g_strstrip(g_strdup(text)));
        }
        return true;
    }
    for (const yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < node->data.mapping.pairs.top; pair++) {
        const char *key = scalar_text(node_at(reader, pair->key)), *value = scalar_text(node_at(reader, pair->value));
        if (!key || !value || strchr(key, '='))
            return false;
        g_autofree char *escaped = escape ? g_uri_escape_string(value, NULL, TRUE) : NULL;
        g_ptr_array_add(items, g_strconcat(key, "=", escape ? escaped : value, NULL));
    }
    return true;
}

static bool apply_value(YamlReader *reader, const Setting *setting, const yaml_node_t *node, GError **error)
{
    if (is_null(node) && setting->kind != KIND_PIDS && setting->kind != KIND_REGEX)
        return true;
    if (node->type == YAML_SCALAR_NODE) {
        const char *text = is_null(node) ? "" : scalar_text(node);
        return text ? setting_apply_text(setting, reader->settings, text, error)
                    : fail(error, "the text holds a zero byte");
    }
    if (!setting_is_list(setting))
        return fail(error, "one value is expected, not a list or a group; put quotes around text that has [ ] or { }");
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(g_free);
    if ((node->type == YAML_MAPPING_NODE && setting->kind < KIND_PAIRS) ||
        !collect_items(reader, node, setting->kind == KIND_HEADERS, items))
        return fail(error, "a list of plain values is expected");
    g_ptr_array_add(items, NULL);
    return setting_apply(setting, reader->settings, (char **)items->pdata, error);
}

static bool apply_setting(YamlReader *reader, const char *key, const yaml_node_t *value, GError **error)
{
    const Setting *setting = setting_find(key);
    g_autofree char *hint = setting ? NULL : setting_hint(key, setting_as_quoted_key);
    if (!setting)
        return fail(error, "unknown setting \"%s\"; %s", key, hint);
    size_t earlier = GPOINTER_TO_SIZE(g_hash_table_lookup(reader->lines, setting->key));
    if (earlier)
        return fail(error, "%s is already set on line %zu", setting->key, earlier);
    g_hash_table_insert(reader->lines, (void *)(uintptr_t)setting->key, GSIZE_TO_POINTER(reader->line));
    if (apply_value(reader, setting, value, error))
        return true;
    g_prefix_error(error, "%s: ", setting->key);
    return false;
}

static void salvage_setting(YamlReader *reader, const char *key, const yaml_node_t *value)
{
    const Setting *setting = setting_find(key);
    if (setting && scalar_text(value) && !is_null(value) && !g_hash_table_contains(reader->salvaged, setting))
        g_hash_table_insert(reader->salvaged, (void *)(uintptr_t)setting, g_strdup(scalar_text(value)));
}

/* Only a known group is entered, so an alias that refers to itself comes to an end. */
static bool apply_group(YamlReader *reader, const char *prefix, const yaml_node_t *group, GError **error)
{
    if (is_null(group))
        return true;
    if (group->type != YAML_MAPPING_NODE)
        return fail(error, "\"key: value\" lines are expected%s%s", *prefix ? " under " : "", prefix);
    for (const yaml_node_pair_t *pair = group->data.mapping.pairs.start; pair < group->data.mapping.pairs.top; pair++) {
        const yaml_node_t *name = node_at(reader, pair->key), *value = node_at(reader, pair->value);
        reader->line = name->start_mark.line + 1;
        if (!scalar_text(name))
            return fail(error, "a key must be plain text");
        g_autofree char *key = g_strconcat(prefix, *prefix ? "." : "", scalar_text(name), NULL);
        bool nested = setting_is_group(key) && (value->type == YAML_MAPPING_NODE || is_null(value));
        if (!nested && reader->salvaged)
            salvage_setting(reader, key, value);
        else if (!(nested ? apply_group(reader, key, value, error) : apply_setting(reader, key, value, error)))
            return false;
    }
    return true;
}

/* The causes that one cannot see in an editor. */
static const char *invisible_cause(const char *text, size_t length)
{
    if (memmem(text, length, "\u00a0", strlen("\u00a0")))
        return "; the file has a no-break space, which YAML does not take for a space";
    return memmem(text, length, "\n\t", 2) ? "; indent with spaces, not tabs" : "";
}

static bool fail_to_parse(YamlReader *reader, const yaml_parser_t *parser, GError **error)
{
    reader->line = parser->problem_mark.line + 1;
    if (parser->error != YAML_READER_ERROR)
        return fail(error, "not valid YAML: %s%s", parser->problem ? parser->problem : "out of memory",
                    invisible_cause(reader->text, reader->length));
    for (size_t i = 0; i < parser->problem_offset; i++)
        reader->line += reader->text[i] == '\n';
    return fail(error, "%s; save the file as UTF-8", parser->problem);
}

static bool apply_documents(YamlReader *reader, yaml_parser_t *parser, GError **error)
{
    for (bool fine = true, more = true; more;) {
        if (!yaml_parser_load(parser, &reader->document))
            return fail_to_parse(reader, parser, error);
        const yaml_node_t *root = yaml_document_get_root_node(&reader->document);
        more = root != NULL;
        if (root) {
            reader->line = root->start_mark.line + 1;
            fine = apply_group(reader, "", root, error);
        }
        yaml_document_delete(&reader->document);
        if (!fine)
            return false;
    }
    return true;
}

static bool read_text(YamlReader *reader, GError **error)
{
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)reader->text, reader->length);
    bool applied = apply_documents(reader, &parser, error);
    yaml_parser_delete(&parser);
    return applied;
}

bool yaml_apply(Settings *settings, const char *file_name, const char *text, size_t length, GError **error)
{
    g_autoptr(GHashTable) lines = g_hash_table_new(NULL, NULL);
    YamlReader reader = { .settings = settings, .lines = lines, .text = text, .length = length };
    if (read_text(&reader, error))
        return true;
    g_prefix_error(error, "%s:%zu: ", file_name, reader.line);
    return false;
}

GHashTable *yaml_salvage(const char *text, size_t length)
{
    GHashTable *salvaged = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    if (read_text(&(YamlReader){ .salvaged = salvaged, .text = text, .length = length }, NULL))
        return salvaged;
    /* A syntax error hides all that follows it, so each line of the top level is read as a document of its own. */
    g_autofree char *terminated = g_strndup(text, length);
    g_auto(GStrv) lines = g_strsplit(terminated, "\n", -1);
    for (char **line = lines; *line; line++)
        if (**line && !g_ascii_isspace(**line))
            read_text(&(YamlReader){ .salvaged = salvaged, .text = *line, .length = strlen(*line) }, NULL);
    return salvaged;
}
