/* Applies the sources in rising order of rank, so that each is checked even where a later one wins. */
#include "config/loading.h"

#include "base/attributes.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "config/flags.h"
#include "config/idle_settings.h"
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

static bool apply_flags(Settings *settings, GHashTable *given, GError **error)
{
    for (const Setting *setting = setting_rows(); setting->key; setting++) {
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
            g_autofree char *hint = setting_hint(name + strlen(VARIABLE_PREFIX), setting_as_variable);
            g_ptr_array_add(warnings, g_strdup_printf("%s is not a setting; %s", name, hint));
        }
    }
    return true;
}

static bool check_together(const Settings *settings, GError **error)
{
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
    for (const Setting *setting = setting_rows(); setting->key; setting++)
        if (setting->initial && !apply_at(setting->key, setting, settings, setting->initial, error))
            return NULL;
    g_auto(Flags) flags = flags_read(arguments);
    if (flags.error) {
        g_propagate_error(error, g_steal_pointer(&flags.error));
        return NULL;
    }
    const char *file = flags.file ? flags.file : variable(environment, VARIABLE_PREFIX "CONFIG");
    bool loaded = (!file || apply_file(settings, file, error)) &&
                  otel_variables_apply(settings, environment, warnings, error) &&
                  apply_own_variables(settings, environment, warnings, error) &&
                  apply_flags(settings, flags.texts, error) && check_together(settings, error);
    if (loaded && warnings)
        idle_settings_warn(settings, warnings);
    return loaded ? g_steal_pointer(&settings) : NULL;
}

Settings *settings_salvage(char **arguments, char **environment)
{
    static const char *const keys[] = { "listen", "keep-alive", "log.format" };
    char *nothing[] = { NULL };
    Settings *settings = settings_load(nothing, nothing, NULL, NULL);
    g_auto(Flags) flags = flags_read(arguments);
    const char *path = flags.file ? flags.file : variable(environment, VARIABLE_PREFIX "CONFIG");
    g_autoptr(GString) file = path ? descriptor_read_file(AT_FDCWD, path, FILE_LIMIT) : NULL;
    g_autoptr(GHashTable) in_file = yaml_salvage(file ? file->str : "", file ? file->len : 0);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const Setting *setting = setting_find(keys[i]);
        g_autofree char *name = setting_as_variable(setting);
        const char *by_rank[] = { g_hash_table_lookup(flags.texts, setting), variable(environment, name),
                                  g_hash_table_lookup(in_file, setting), setting->initial };
        for (size_t rank = 0; !by_rank[rank] || !setting_apply_text(setting, settings, by_rank[rank], NULL);)
            rank++;
    }
    return settings;
}
