#include "attach/java_settings.h"

#include "base/text.h"

#include <string.h>
#include <yaml.h>

enum { YAML_DEPTH_LIMIT = 32 };

/* Whichever way the lines end. Each match of continuation joins two of them. */
static GStrv lines_of(const GString *text, const char *continuation)
{
    g_autoptr(GRegex) ending = g_regex_new("\r\n?", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) joint = g_regex_new(continuation, G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *plain =
        g_regex_replace_literal(ending, text ? text_after_byte_order_mark(text->str) : "", -1, 0, "\n", 0, NULL);
    g_autofree char *joined = plain ? g_regex_replace_literal(joint, plain, -1, 0, "", 0, NULL) : NULL;
    return g_strsplit(joined ? joined : "", "\n", -1);
}

char *manifest_value(const GString *text, const char *key)
{
    g_auto(GStrv) lines = lines_of(text, "\n ");
    size_t length = strlen(key);
    for (char **line = lines; *line && **line; line++)
        if (g_ascii_strncasecmp(*line, key, length) == 0 && (*line)[length] == ':')
            return g_strstrip(text_from_java(*line + length + 1, strlen(*line + length + 1)));
    return NULL;
}

/* Java's own encoding for these files is Latin-1, but editors save them as UTF-8. */
static char *unescape(const char *value)
{
    g_autoptr(GString) plain = g_string_new(NULL);
    bool is_utf8 = g_utf8_validate(value, -1, NULL);
    for (const char *at = value; *at; at++) {
        if (g_str_has_prefix(at, "\\u") && strspn(at + 2, "0123456789abcdefABCDEF") >= 4) {
            char digits[] = { at[2], at[3], at[4], at[5], '\0' };
            g_string_append_unichar(plain, (gunichar)g_ascii_strtoull(digits, NULL, 16));
            at += 5;
            continue;
        }
        at += *at == '\\' && at[1];
        if (is_utf8)
            g_string_append_c(plain, *at);
        else
            g_string_append_unichar(plain, (guchar)*at);
    }
    return g_strstrip(text_from_java(plain->str, plain->len));
}

char *properties_value(const GString *text, const char *key)
{
    /* A comment is never continued. */
    g_auto(GStrv) lines = lines_of(text, "^[ \t]*[#!].*(*SKIP)(*FAIL)|\\\\\\\\(*SKIP)(*FAIL)|\\\\\n[ \t]*");
    const char *last = NULL;
    for (char **line = lines; *line && !g_str_equal(*line, "#---") && !g_str_equal(*line, "!---"); line++) {
        const char *at = g_strchug(*line);
        if (!g_str_has_prefix(at, key) || !strchr("=: \t", at[strlen(key)]))
            continue;
        at += strlen(key) + strspn(at + strlen(key), " \t");
        last = at + (*at == '=' || *at == ':');
    }
    return last ? unescape(last) : NULL;
}

typedef struct {
    yaml_parser_t parser;
    const char *key;
    GString *path;
    char *value;
    bool has_stopped;
} YamlSearch;

static void next_event(YamlSearch *search, yaml_event_t *event)
{
    if (!yaml_parser_parse(&search->parser, event) || event->type == YAML_NO_EVENT)
        search->has_stopped = true;
}

/* Reads the node that the event begins, and deletes the event. */
static void read_node(YamlSearch *search, yaml_event_t *event, int depth)
{
    bool is_mapping = event->type == YAML_MAPPING_START_EVENT, is_list = event->type == YAML_SEQUENCE_START_EVENT;
    if (event->type == YAML_SCALAR_EVENT && !search->value && g_str_equal(search->path->str, search->key))
        search->value = text_from_java((const char *)event->data.scalar.value, event->data.scalar.length);
    yaml_event_delete(event);
    search->has_stopped |= depth > YAML_DEPTH_LIMIT;
    for (size_t length = search->path->len; (is_mapping || is_list) && !search->has_stopped;) {
        next_event(search, event);
        if (event->type == YAML_MAPPING_END_EVENT || event->type == YAML_SEQUENCE_END_EVENT)
            break;
        bool is_key = is_mapping && event->type == YAML_SCALAR_EVENT;
        g_string_append_printf(search->path, "%s%s", length ? "." : "",
                               is_key ? (const char *)event->data.scalar.value : "[]");
        if (is_key)
            yaml_event_delete(event);
        else
            read_node(search, event, depth + 1);
        if (is_mapping) {
            next_event(search, event);
            read_node(search, event, depth + 1);
        }
        g_string_truncate(search->path, length);
    }
}

char *yaml_value(const GString *text, const char *key)
{
    g_autoptr(GString) path = g_string_new(NULL);
    YamlSearch search = { .key = key, .path = path };
    if (!text || !yaml_parser_initialize(&search.parser))
        return NULL;
    yaml_parser_set_input_string(&search.parser, (const unsigned char *)text->str, text->len);
    yaml_event_t event;
    for (next_event(&search, &event); event.type == YAML_STREAM_START_EVENT || event.type == YAML_DOCUMENT_START_EVENT;
         next_event(&search, &event))
        yaml_event_delete(&event);
    read_node(&search, &event, 0);
    yaml_parser_delete(&search.parser);
    return search.value;
}
