#include "config/idle_settings.h"

#include "config/table.h"

#include <string.h>

#define NO_SPANS "neither spans.enabled nor spans.methods is set"

static const char *url_of(const Settings *settings, int signal)
{
    const OtlpSettings *otlp = &settings->otlp[signal];
    return !choice_is_set(settings->otlp_signals, signal) ? NULL
           : otlp->own_endpoint                           ? otlp->own_endpoint
                                                          : otlp->endpoint;
}

static bool is_https(const char *url)
{
    return url && g_ascii_strncasecmp(url, "https:", strlen("https:")) == 0;
}

static bool is_one_of(const char *key, const char *first, const char *second)
{
    return strcmp(key, first) == 0 || strcmp(key, second) == 0;
}

static const char *why_idle_for_otlp(const Settings *settings, const char *key)
{
    const OtlpSettings *profiles = &settings->otlp[SIGNAL_PROFILES], *metrics = &settings->otlp[SIGNAL_METRICS];
    const char *for_profiles = url_of(settings, SIGNAL_PROFILES), *for_metrics = url_of(settings, SIGNAL_METRICS);
    if (strcmp(key, "otlp.signals") == 0) /* it only switches off */
        return NULL;
    if (!profiles->endpoint && !profiles->own_endpoint && !metrics->own_endpoint)
        return "no OTLP endpoint is set";
    if (strcmp(key, "otlp.profiles.endpoint") == 0 && !for_profiles)
        return "otlp.signals leaves out profiles";
    if (is_one_of(key, "otlp.metrics.endpoint", "metrics.interval") && !for_metrics)
        return "no metrics are pushed";
    if (!for_profiles && !for_metrics)
        return "no signal that has an endpoint is switched on";
    if (strcmp(key, "otlp.endpoint") == 0 && for_profiles != profiles->endpoint && for_metrics != metrics->endpoint)
        return "each signal that is pushed has an endpoint of its own";
    bool is_for_tls = is_one_of(key, "otlp.cert-file", "otlp.key-file") || strcmp(key, "otlp.ca-file") == 0;
    return is_for_tls && !is_https(for_profiles) && !is_https(for_metrics) ? "no OTLP endpoint is https" : NULL;
}

static const char *why_idle_for_pyroscope(const Settings *settings, const char *key)
{
    if (strcmp(key, "pyroscope.trace-ids") == 0) /* scrapers' targets follow it too */
        return settings_want_spans(settings) ? NULL : NO_SPANS;
    if (!settings->pyroscope_url)
        return "pyroscope.url is not set";
    return strcmp(key, "pyroscope.ca-file") == 0 && !is_https(settings->pyroscope_url) ? "pyroscope.url is not https"
                                                                                       : NULL;
}

static const char *why_idle_for_events(const Settings *settings, const char *key)
{
    EventSet own = strcmp(key, "cpu.engine") == 0 ? EVENT_BIT(EVENT_CPU) : 0;
    for (Event event = 0; event < EVENT_LIMIT; event++)
        own |= g_strcmp0(event_types[event].interval.key, key) == 0 ? EVENT_BIT(event) : 0;
    return own && !(own & settings_events(settings)) ? "events lacks its event, so only a request for that would use it"
                                                     : NULL;
}

static const char *why_idle(const Settings *settings, const char *key)
{
    bool pushes = settings->pyroscope_url || url_of(settings, SIGNAL_PROFILES) || url_of(settings, SIGNAL_METRICS);
    if (g_str_has_prefix(key, "otlp.") || strcmp(key, "metrics.interval") == 0)
        return why_idle_for_otlp(settings, key);
    if (g_str_has_prefix(key, "pyroscope."))
        return why_idle_for_pyroscope(settings, key);
    if ((g_str_has_prefix(key, "spool.") || strcmp(key, "queue.memory") == 0) && !pushes)
        return "nothing is pushed without otlp.endpoint or pyroscope.url, and history.dir is what keeps profiles on "
               "disk";
    if (strcmp(key, "spool.size") == 0 && !settings->spool_dir)
        return "spool.dir is not set";
    if (strcmp(key, "history.disk") == 0 && !settings->history_dir)
        return "history.dir is not set";
    if (is_one_of(key, "spans.slow", "spans.interval"))
        return settings_want_spans(settings) ? NULL : NO_SPANS;
    if (strcmp(key, "spans.link") == 0 && !settings->spans_enabled)
        return "spans.enabled is not set";
    if (strcmp(key, "probes.budget") == 0 && !settings->probe_methods && settings->http_control == CONTROL_OFF)
        return "probes.methods is not set, and http.control is off";
    if (strcmp(key, "http.read") == 0 && settings->http_token_file)
        return "with http.token-file, whoever has the token may read";
    if (strcmp(key, "schedule") == 0 && __builtin_popcountll((uint64_t)settings->events) == 1)
        return "events has only one";
    if (strcmp(key, "max-stack-bytes") == 0 && settings->max_stack_bytes > settings->frame_buffer / 4)
        return "at most a quarter of frame-buffer is copied of a stack, so raise that too";
    return why_idle_for_events(settings, key);
}

static bool has_default(const Setting *setting, const Settings *settings)
{
    const void *member = (const char *)settings + setting->member;
    if (setting->kind == KIND_HEADERS)
        return !*(GArray *const *)member || (*(GArray *const *)member)->len == 0;
    if (!setting->initial)
        return !*(void *const *)member;
    Settings blank = { 0 };
    setting_apply_text(setting, &blank, setting->initial, NULL);
    return G_STRUCT_MEMBER(int64_t, &blank, setting->member) == *(const int64_t *)member;
}

void idle_settings_warn(const Settings *settings, GPtrArray *warnings)
{
    for (const Setting *setting = setting_rows(); setting->key; setting++) {
        const char *cause = why_idle(settings, setting->key);
        bool is_changed = false;
        for (int signal = 0; cause && signal < (setting->per_signal ? SIGNAL_COUNT : 1); signal++) {
            Setting own = setting_for_signal(setting, signal);
            is_changed |= !has_default(&own, settings);
        }
        if (is_changed)
            g_ptr_array_add(warnings, g_strdup_printf("%s has no effect: %s", setting->key, cause));
    }
}
