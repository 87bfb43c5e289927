/* Applies the sources in rising order of rank, so that each is checked even where a later one wins. */
#include "base/attributes.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"
#include "config/otel_variables.h"
#include "config/table.h"
#include "config/yaml_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#define VARIABLE_PREFIX "SIDELIGHT_"
#define LONGEST_PYROSCOPE_WINDOW (30 * MINUTE)
enum { FILE_LIMIT = 1 << 20 };

static bool apply_at(const char *place, const Setting *setting, Settings *settings, const char *text, GError **error)
{
    if (setting_apply_text(setting, settings, text, error))
        return true;
    g_prefix_error(error, "%s: ", place);
    return false;
}

/* Fills given with the text for each setting, and finds --config. No error repeats a value, which may be a secret. */
static bool read_flags(char **arguments, GHashTable *given, const char **file, GError **error)
{
    for (const char *previous = NULL; *arguments; arguments++) {
        const char *argument = *arguments, *equals = strchr(argument, '=');
        if (!g_str_has_prefix(argument, "--"))
            return fail(
                error,
                "there is a stray argument after %s; settings look like --pid 42, and a value with spaces needs quotes",
                previous ? previous : "serve");
        g_autofree char *name = g_strndup(argument + 2, strcspn(argument + 2, "= "));
        if (argument[2 + strlen(name)] == ' ')
            return fail(error, "--%s and its value must be two arguments, or be joined by =", name);
        const Setting *setting = setting_find(name);
        if (!setting && strcmp(name, "config") != 0) {
            g_autofree char *nearest = setting_as_flag(setting_nearest(name));
            return fail(error, "unknown flag --%s; did you mean %s?", name, nearest);
        }
        bool bare = !equals && (!arguments[1] || g_str_has_prefix(arguments[1], "--"));
        if (bare && !(setting && setting->kind == KIND_SWITCH))
            return fail(error, "--%s needs a value", name);
        previous = setting ? setting->key : "--config";
        const char *value = equals ? equals + 1 : bare ? "true" : *++arguments;
        const char *earlier = setting && setting_is_list(setting) ? g_hash_table_lookup(given, setting) : NULL;
        if (setting)
            g_hash_table_insert(given, (void *)(uintptr_t)setting,
                                earlier ? g_strconcat(earlier, ",", value, NULL) : g_strdup(value));
        else
            *file = value;
    }
    return true;
}

static bool apply_flags(Settings *settings, GHashTable *given, GError **error)
{
    for (const Setting *setting = setting_table; setting->key; setting++) {
        const char *text = g_hash_table_lookup(given, setting);
        g_autofree char *flag = setting_as_flag(setting);
        if (text && !apply_at(flag, setting, settings, text, error))
            return false;
    }
    return true;
}

static bool apply_file(Settings *settings, const char *path, GError **error)
{
    g_autoptr(GString) text = descriptor_read_file(AT_FDCWD, path, FILE_LIMIT);
    if (!text)
        return fail(error, "cannot read the settings file %s: %s", path, g_strerror(errno));
    if (text->len == FILE_LIMIT)
        return fail(error, "%s is too large for a settings file", path);
    return yaml_apply(settings, path, text->str, text->len, error);
}

static const char *variable(char **environment, const char *name)
{
    const char *value = name ? g_environ_getenv(environment, name) : NULL;
    return value && *value ? value : NULL;
}

/* Kubernetes sets these for a Service whose name begins with sidelight. */
static bool is_service_link(const char *name)
{
    return g_str_has_suffix(name, "_PORT") || g_str_has_suffix(name, "_SERVICE_HOST") || strstr(name, "_PORT_");
}

static bool apply_own_variables(Settings *settings, char **environment, GPtrArray *warnings, GError **error)
{
    for (char **entry = environment; *entry; entry++) {
        g_autofree char *name = g_strndup(*entry, strcspn(*entry, "="));
        const char *value = variable(environment, name);
        if (!value || !g_str_has_prefix(name, VARIABLE_PREFIX) || strcmp(name, VARIABLE_PREFIX "CONFIG") == 0)
            continue;
        const Setting *setting = setting_find(name + strlen(VARIABLE_PREFIX));
        if (setting && !apply_at(name, setting, settings, value, error))
            return false;
        if (!setting && !is_service_link(name)) {
            g_autofree char *nearest = setting_as_variable(setting_nearest(name + strlen(VARIABLE_PREFIX)));
            g_ptr_array_add(warnings, g_strdup_printf("%s is not a setting; did you mean %s?", name, nearest));
        }
    }
    return true;
}

static bool check_together(const Settings *settings, GError **error)
{
    if (__builtin_popcountll((uint64_t)settings->events >> CHOICE_FIRST_COUNTER) > CHOSEN_COUNTER_LIMIT)
        return fail(error, "events: at most %d perf events can be sampled at once", CHOSEN_COUNTER_LIMIT);
    if (!settings->http_cert_file != !settings->http_key_file)
        return fail(error, "http.tls.cert-file and http.tls.key-file must be set together");
    for (int signal = 0; signal < SIGNAL_COUNT; signal++)
        if (!settings->otlp[signal].cert_file != !settings->otlp[signal].key_file)
            return fail(error, "otlp.cert-file and otlp.key-file must be set together");
    if (!settings->pyroscope_username != !settings->pyroscope_password_file)
        return fail(error, "pyroscope.username and pyroscope.password-file must be set together");
    if (settings->pyroscope_url && settings->window > LONGEST_PYROSCOPE_WINDOW)
        return fail(
            error, "window must be 30m or less with pyroscope.url: Pyroscope refuses a profile that began an hour ago");
    if (settings->http_control == CONTROL_TOKEN && !settings->http_token_file)
        return fail(error, "http.control is \"token\", so http.token-file must be set");
    return true;
}

Settings *settings_load(char **arguments, char **environment, GPtrArray *warnings, GError **error)
{
    g_autoptr(Settings) settings = g_new0(Settings, 1);
    settings->otel_attributes = attributes_create();
    settings->labels = attributes_create();
    for (const Setting *setting = setting_table; setting->key; setting++)
        if (setting->initial && !apply_at(setting->key, setting, settings, setting->initial, error))
            return NULL;
    g_autoptr(GHashTable) flags = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const char *file = variable(environment, VARIABLE_PREFIX "CONFIG");
    bool loaded = read_flags(arguments, flags, &file, error) && (!file || apply_file(settings, file, error)) &&
                  otel_variables_apply(settings, environment, warnings, error) &&
                  apply_own_variables(settings, environment, warnings, error) && apply_flags(settings, flags, error) &&
                  check_together(settings, error);
    return loaded ? g_steal_pointer(&settings) : NULL;
}

/* A plain line at the top level. It is found even if the rest is not YAML. */
static char *salvage_from_file(const Setting *setting, const char *path)
{
    g_autoptr(GString) text = path ? descriptor_read_file(AT_FDCWD, path, FILE_LIMIT) : NULL;
    g_auto(GStrv) lines = g_strsplit(text ? text_after_byte_order_mark(text->str) : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, ":", 2);
        if (g_strv_length(parts) == 2 && setting_find(g_strchomp(parts[0])) == setting)
            return g_strndup(g_strdelimit(parts[1], "\"'", ' '), strcspn(parts[1], "#"));
    }
    return NULL;
}

static const char *salvage_flag(char **arguments, const char *flag)
{
    const char *value = NULL;
    for (; *arguments; arguments++) {
        const char *rest = g_str_has_prefix(*arguments, flag) ? *arguments + strlen(flag) : "?";
        if (*rest == '=')
            value = rest + 1;
        else if (!*rest)
            value = arguments[1] && !g_str_has_prefix(arguments[1], "--") ? arguments[1] : "true";
    }
    return value;
}

Settings *settings_salvage(char **arguments, char **environment)
{
    static const char *const keys[] = { "listen", "keep-alive", "log.format" };
    char *nothing[] = { NULL };
    Settings *settings = settings_load(nothing, nothing, NULL, NULL);
    const char *file = salvage_flag(arguments, "--config");
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const Setting *setting = setting_find(keys[i]);
        g_autofree char *flag = setting_as_flag(setting);
        g_autofree char *name = setting_as_variable(setting);
        g_autofree char *in_file =
            salvage_from_file(setting, file ? file : variable(environment, VARIABLE_PREFIX "CONFIG"));
        const char *by_rank[] = { salvage_flag(arguments, flag), variable(environment, name), in_file,
                                  setting->initial };
        for (size_t rank = 0; !by_rank[rank] || !setting_apply_text(setting, settings, by_rank[rank], NULL);)
            rank++;
    }
    return settings;
}

void settings_destroy(Settings *settings)
{
    for (const Setting *setting = setting_table; setting->key; setting++)
        setting_clear(setting, settings);
    g_array_unref(settings->otel_attributes);
    g_free(settings);
}
