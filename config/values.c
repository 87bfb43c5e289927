/* Turns the text of each kind of setting into its value. */
#include "base/attributes.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "config/lacking_events.h"
#include "config/table.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static bool parse_quantity(const Setting *setting, const char *text, int64_t *value, GError **error)
{
    bool (*parse)(const char *, int64_t *, GError **) = setting->kind == KIND_DURATION ? units_parse_duration
                                                        : setting->kind == KIND_SIZE   ? units_parse_size
                                                                                       : units_parse_count;
    int64_t lowest = 0, highest = 0;
    if (!parse(text, value, error) || !parse(setting->lowest, &lowest, error) ||
        !parse(setting->highest, &highest, error))
        return false;
    if (*value < lowest || *value > highest)
        return fail(error, "\"%s\" is out of range; it must be from %s to %s", text, setting->lowest, setting->highest);
    return true;
}

static bool parse_choice(const Setting *setting, const char *text, int64_t *value, GError **error)
{
    *value = text_index(text, setting->choices);
    if (*value >= 0)
        return true;
    if (setting->choices == event_names() && lacking_event_advice(text))
        return lacking_event_fail(text, error);
    g_autofree char *all = text_join(setting->choices);
    const char *meant = text_meant(text, setting->choices);
    return meant ? fail(error, "unknown value \"%s\"; did you mean \"%s\"? The values are: %s", text, meant, all)
                 : fail(error, "unknown value \"%s\"; the values are: %s", text, all);
}

static bool parse_choices(const Setting *setting, char **items, int64_t *value, GError **error)
{
    *value = 0;
    for (int64_t choice; *items; items++) {
        if (!parse_choice(setting, *items, &choice, error))
            return false;
        *value |= INT64_C(1) << choice;
    }
    return *value != 0 || fail(error, "the list is empty");
}

static bool parse_switch(const char *text, int64_t *value, GError **error)
{
    static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "0", "1", NULL };
    *value = text_index(text, words) % 2;
    return *value >= 0 || fail(error, "\"%s\" is neither true nor false", text);
}

/* A bare number is refused: 1 may mean a hundredth or the whole. */
static bool parse_share(const char *text, int64_t *value, GError **error)
{
    *value = 0;
    if (g_ascii_strcasecmp(text, "off") == 0 || g_ascii_strcasecmp(text, "false") == 0)
        return true;
    size_t length = strlen(text);
    g_autofree char *number = length > 0 && text[length - 1] == '%' ? g_strchomp(g_strndup(text, length - 1)) : NULL;
    int64_t billionths = 0;
    if (number && units_parse_seconds(number, &billionths))
        *value = billionths / (INT64_C(100000000000) / WHOLE_SHARE);
    return (*value > 0 && *value <= WHOLE_SHARE) ||
           fail(error, "\"%s\" is not a share; write more than 0%% and up to 100%%, such as 0.5%%, or off", text);
}

static bool parse_listen(const char *text, ListenAddress *address, GError **error)
{
    const char *colon = strrchr(text, ':');
    guint64 port;
    g_autofree char *host = colon ? g_strndup(text, (size_t)(colon - text)) : NULL;
    bool bracketed = host && host[0] == '[' && g_str_has_suffix(host, "]");
    if (!host || (!bracketed && strpbrk(host, ":/ ")) ||
        !g_ascii_string_to_unsigned(colon + 1, 10, 0, UINT16_MAX, &port, NULL))
        return fail(error, "\"%s\" is not an address; write HOST:PORT, such as 127.0.0.1:6060, [::1]:6060 or :6060",
                    text);
    *address = (ListenAddress){ bracketed ? g_strndup(host + 1, strlen(host) - 2) : g_strdup(host), (uint16_t)port };
    return true;
}

static bool parse_pids(char **items, GArray **pids, GError **error)
{
    *pids = g_array_new(FALSE, FALSE, sizeof(int));
    for (gint64 pid; *items; items++) {
        if (!g_ascii_string_to_signed(*items, 10, 1, INT32_MAX, &pid, NULL))
            return fail(error, "\"%s\" is not a process id", *items);
        g_array_append_vals(*pids, &(int){ (int)pid }, 1);
    }
    /* An empty $PID must not turn into "every JVM". */
    return (*pids)->len > 0 || fail(error, "no process id is given");
}

static bool parse_pairs(char **items, GArray **pairs, GError **error)
{
    *pairs = attributes_create();
    for (int i = 0; items[i]; i++) {
        g_auto(GStrv) parts = g_strsplit(items[i], "=", 2);
        if (g_strv_length(parts) != 2 || !*g_strstrip(parts[0]) || !*g_strstrip(parts[1]))
            return fail(error, "entry %d is not key=value", i + 1);
        attributes_set(*pairs, parts[0], parts[1]);
    }
    return true;
}

static bool split_header(char *entry, bool as_lines, char **name, char **value)
{
    size_t name_length = strcspn(entry, as_lines ? "=:" : "=");
    if (!entry[name_length])
        return false;
    entry[name_length] = '\0';
    char *written = g_strstrip(entry + name_length + 1);
    *name = g_ascii_strdown(g_strstrip(entry), -1);
    *value = as_lines ? g_strdup(written) : g_uri_unescape_string(written, NULL);
    return **name && !(*name)[strspn(*name, G_CSET_a_2_z G_CSET_DIGITS "!#$%&'*+-.^_`|~")] && *value &&
           !text_has_control_character(*value);
}

static bool parse_headers(GArray *headers, char **entries, bool as_lines, GError **error)
{
    const char *part = as_lines ? "line" : "entry";
    for (int i = 0; entries[i]; i++) {
        g_autofree char *entry = g_strstrip(g_strdup(entries[i]));
        g_autofree char *name = NULL;
        g_autofree char *value = NULL;
        if (!*entry || (as_lines && *entry == '#'))
            continue;
        if (!split_header(entry, as_lines, &name, &value))
            return fail(error, "%s %d is not name=value, with a header's name and a value on one line%s", part, i + 1,
                        as_lines ? "" : "; write a comma as %2C and a percent sign as %25");
        if (!g_utf8_validate(value, -1, NULL))
            return fail_with_code(error, SETTING_ERROR, SETTING_BAD_CREDENTIAL, "the value of %s %d is not UTF-8 text",
                                  part, i + 1);
        attributes_set(headers, name, value);
    }
    return true;
}

bool settings_parse_headers(GArray *headers, const char *text, bool as_lines, GError **error)
{
    g_auto(GStrv) entries =
        g_regex_split_simple(as_lines ? "\r\n?|\n" : ",", text_after_byte_order_mark(text), G_REGEX_RAW, 0);
    return parse_headers(headers, entries, as_lines, error);
}

static bool check_url(const char *text, GError **error)
{
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_ENCODED, NULL);
    const char *scheme = uri ? g_uri_get_scheme(uri) : "";
    /* The text is not repeated: it may hold a password. */
    if ((strcmp(scheme, "http") != 0 && strcmp(scheme, "https") != 0) || !g_uri_get_host(uri) ||
        !*g_uri_get_host(uri) || strpbrk(text, " \t\r\n"))
        return fail(error, "this is not a URL; write http://HOST:PORT or https://HOST:PORT, with a path if needed");
    g_autofree char *credentials = g_uri_unescape_string(g_uri_get_userinfo(uri) ? g_uri_get_userinfo(uri) : "", NULL);
    if (!credentials || !g_utf8_validate(credentials, -1, NULL))
        return fail_with_code(error, SETTING_ERROR, SETTING_BAD_CREDENTIAL,
                              "the URL's user or password is not UTF-8 text");
    return true;
}

static bool check_file(const Setting *setting, const char *path, GError **error)
{
    if (setting->kind == KIND_FILE)
        return access(path, R_OK) == 0 || fail_with_code(error, SETTING_ERROR, SETTING_BAD_CREDENTIAL,
                                                         "cannot read %s: %s", path, g_strerror(errno));
    g_autoptr(GError) problem = NULL;
    g_autofree char *secret = descriptor_read_text(path, &problem);
    return secret || fail_with_code(error, SETTING_ERROR, SETTING_BAD_CREDENTIAL, "%s", problem->message);
}

static bool parse_text(const Setting *setting, const char *text, char **value, GError **error)
{
    if (!*text)
        return true;
    *value = g_strdup(text);
    if (setting->kind == KIND_FILE || setting->kind == KIND_SECRET_FILE)
        return check_file(setting, text, error);
    if (setting->kind == KIND_HEADER_VALUE && text_has_control_character(text))
        return fail(error, "the text holds a control character");
    if (setting->kind == KIND_URL && !check_url(text, error))
        return false;
    return setting->kind == KIND_DIRECTORY || g_utf8_validate(text, -1, NULL) || fail(error, "the text is not UTF-8");
}

static bool parse_regex(const char *text, GRegex **regex, GError **error)
{
    if (!*text || !g_utf8_validate(text, -1, NULL))
        return fail(error, "the regular expression is %s", *text ? "not UTF-8" : "empty");
    *regex = g_regex_new(text, 0, 0, error);
    return *regex != NULL;
}

void setting_clear(const Setting *setting, Settings *settings)
{
    for (int signal = 1; setting->per_signal && signal < SIGNAL_COUNT; signal++) {
        Setting own = setting_for_signal(setting, signal);
        setting_clear(&own, settings);
    }
    void *member = G_STRUCT_MEMBER_P(settings, setting->member);
    if (setting->kind <= KIND_URL)
        g_clear_pointer((char **)member, g_free);
    else if (setting->kind == KIND_LISTEN)
        g_clear_pointer(&((ListenAddress *)member)->host, g_free);
    else if (setting->kind == KIND_REGEX)
        g_clear_pointer((GRegex **)member, g_regex_unref);
    else if (setting->kind == KIND_WORDS)
        g_clear_pointer((GStrv *)member, g_strfreev);
    else if (setting->kind >= KIND_PIDS)
        g_clear_pointer((GArray **)member, g_array_unref);
}

bool setting_apply(const Setting *setting, Settings *settings, char **items, GError **error)
{
    void *member = G_STRUCT_MEMBER_P(settings, setting->member);
    setting_clear(setting, settings);
    for (int signal = 1; setting->per_signal && signal < SIGNAL_COUNT; signal++) {
        Setting own = setting_for_signal(setting, signal);
        if (!setting_apply(&own, settings, items, error))
            return false;
    }
    const char *text = *items ? *items : "";
    switch (setting->kind) {
    case KIND_LISTEN:
        return parse_listen(text, member, error);
    case KIND_REGEX:
        return parse_regex(text, member, error);
    case KIND_DURATION:
    case KIND_SIZE:
    case KIND_COUNT:
        return parse_quantity(setting, text, member, error);
    case KIND_SHARE:
        return parse_share(text, member, error);
    case KIND_SWITCH:
        return parse_switch(text, member, error);
    case KIND_WORDS:
        *(GStrv *)member = *items ? g_strdupv(items) : NULL;
        return true;
    case KIND_CHOICE:
        return parse_choice(setting, text, member, error);
    case KIND_CHOICES:
        return parse_choices(setting, items, member, error);
    case KIND_PIDS:
        return parse_pids(items, member, error);
    case KIND_PAIRS:
        return parse_pairs(items, member, error);
    case KIND_HEADERS:
        return parse_headers(*(GArray **)member = attributes_create(), items, false, error);
    default:
        return parse_text(setting, text, member, error);
    }
}

bool setting_apply_text(const Setting *setting, Settings *settings, const char *text, GError **error)
{
    g_auto(GStrv) pieces = g_strsplit(text, ",", setting_is_list(setting) ? -1 : 1);
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    for (char **piece = pieces; *piece; piece++)
        if (*g_strstrip(*piece))
            g_ptr_array_add(items, *piece);
    char nothing[] = "";
    if (items->len == 0 && !setting_is_list(setting))
        g_ptr_array_add(items, nothing);
    g_ptr_array_add(items, NULL);
    return setting_apply(setting, settings, (char **)items->pdata, error);
}
