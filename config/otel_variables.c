#include "config/otel_variables.h"

#include "base/attributes.h"
#include "base/text.h"
#include "config/table.h"

#include <string.h>

#define OTLP_PREFIX "OTEL_EXPORTER_OTLP_"

typedef struct {
    Settings *settings;
    char **environment;
    GPtrArray *warnings;
    bool insecure[SIGNAL_COUNT];
} VariableReader;

static const char *const signal_prefixes[SIGNAL_COUNT] = { OTLP_PREFIX "PROFILES_", OTLP_PREFIX "METRICS_" };

/* NULL if it is not set, or empty. */
static char *value_of(const VariableReader *reader, const char *name)
{
    const char *written = g_environ_getenv(reader->environment, name);
    g_autofree char *value = g_strstrip(g_strdup(written ? written : ""));
    return *value ? g_steal_pointer(&value) : NULL;
}

static void ignore(const VariableReader *reader, const char *name, const char *cause)
{
    g_autofree char *warning = g_strdup_printf("%s is ignored: %s", name, cause);
    if (!g_ptr_array_find_with_equal_func(reader->warnings, warning, g_str_equal, NULL))
        g_ptr_array_add(reader->warnings, g_steal_pointer(&warning));
}

/* Whether the variable is the second of two words. */
static bool read_switch(const VariableReader *reader, const char *name, const char *off, const char *on, bool otherwise)
{
    g_autofree char *value = value_of(reader, name);
    int index = value ? text_index(value, (const char *const[]){ off, on, NULL }) : -1;
    if (value && index < 0) {
        g_autofree char *cause = g_strdup_printf("\"%s\" is neither %s nor %s", value, on, off);
        ignore(reader, name, cause);
    }
    return index < 0 ? otherwise : index == 1;
}

/* The text is tried on blank settings first, since a failure would wipe out what the file has set. */
static bool apply(const VariableReader *reader, const Setting *setting, const char *name, const char *text,
                  GError **error)
{
    Settings blank = { 0 };
    g_autoptr(GError) problem = NULL;
    bool usable = setting_apply_text(setting, &blank, text, &problem);
    setting_clear(setting, &blank);
    if (usable)
        return setting_apply_text(setting, reader->settings, text, error);
    if (g_error_matches(problem, SETTING_ERROR, SETTING_BAD_CREDENTIAL)) {
        g_propagate_prefixed_error(error, g_steal_pointer(&problem), "%s: ", name);
        return false;
    }
    ignore(reader, name, problem->message);
    return true;
}

static bool apply_variable(const VariableReader *reader, const Setting *setting, const char *name, GError **error)
{
    g_autofree char *value = value_of(reader, name);
    if (!value)
        return true;
    bool milliseconds = setting->kind == KIND_DURATION && !value[strspn(value, G_CSET_DIGITS)];
    g_autofree char *text = g_strconcat(value, milliseconds ? "ms" : "", NULL);
    return apply(reader, setting, name, text, error);
}

static bool apply_setting(const VariableReader *reader, const Setting *setting, GError **error)
{
    bool fine = apply_variable(reader, setting, setting->otel_variable, error);
    for (int signal = 0; fine && setting->per_signal && signal < SIGNAL_COUNT; signal++) {
        Setting own = setting_for_signal(setting, signal);
        g_autofree char *name =
            g_strconcat(signal_prefixes[signal], setting->otel_variable + strlen(OTLP_PREFIX), NULL);
        fine = apply_variable(reader, &own, name, error);
    }
    return fine;
}

/* Only an endpoint for gRPC may lack its scheme. */
static bool apply_endpoint(const VariableReader *reader, const Setting *setting, int signal, GError **error)
{
    g_autofree char *value = value_of(reader, setting->otel_variable);
    if (!value)
        return true;
    bool schemeless = !strchr(value, '/') && reader->settings->otlp[signal].protocol == PROTOCOL_GRPC;
    g_autofree char *url = g_strconcat(!schemeless                ? ""
                                       : reader->insecure[signal] ? "http://"
                                                                  : "https://",
                                       value, NULL);
    return apply(reader, setting, setting->otel_variable, url, error);
}

static bool apply_endpoints(VariableReader *reader, GError **error)
{
    static const char *const own_keys[SIGNAL_COUNT] = { "otlp.profiles.endpoint", "otlp.metrics.endpoint" };
    bool insecure = read_switch(reader, OTLP_PREFIX "INSECURE", "false", "true", false), fine = true;
    for (int signal = 0; fine && signal < SIGNAL_COUNT; signal++) {
        g_autofree char *name = g_strconcat(signal_prefixes[signal], "INSECURE", NULL);
        reader->insecure[signal] = read_switch(reader, name, "false", "true", insecure);
        Setting base = setting_for_signal(setting_find("otlp.endpoint"), signal);
        fine = apply_endpoint(reader, &base, signal, error) &&
               apply_endpoint(reader, setting_find(own_keys[signal]), signal, error);
    }
    return fine;
}

bool otel_variables_apply(Settings *settings, char **environment, GPtrArray *warnings, GError **error)
{
    VariableReader reader = { settings, environment, warnings };
    g_autofree char *attributes = value_of(&reader, "OTEL_RESOURCE_ATTRIBUTES");
    g_autoptr(GError) problem = NULL;
    if (attributes && !attributes_parse(settings->otel_attributes, attributes, true, &problem))
        ignore(&reader, "OTEL_RESOURCE_ATTRIBUTES", problem->message);
    if (read_switch(&reader, "OTEL_METRICS_EXPORTER", "otlp", "none", false))
        settings->otlp_signals &= ~(1 << SIGNAL_METRICS);
    if (read_switch(&reader, "OTEL_SDK_DISABLED", "false", "true", false))
        settings->otlp_signals = 0;
    for (const Setting *setting = setting_rows(); setting->key; setting++)
        if (setting->otel_variable && setting->kind != KIND_URL && !apply_setting(&reader, setting, error))
            return false;
    return apply_endpoints(&reader, error);
}
