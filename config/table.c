#include "config/table.h"

#include "base/log.h"
#include "base/text.h"

#include <stddef.h>
#include <string.h>

#define ROW(key_, kind_, member_, initial_, help_) \
    .key = (key_), .kind = KIND_##kind_, .member = offsetof(Settings, member_), .initial = (initial_), .help = (help_)
#define BETWEEN(lowest_, highest_) .lowest = (lowest_), .highest = (highest_)
#define OF(...) \
    .choices = (const char *const[]) \
    { \
        __VA_ARGS__, NULL \
    }
#define OTLP(name) .per_signal = true, .otel_variable = ("OTEL_EXPORTER_OTLP_" name)
#define OTEL(name) .otel_variable = ("OTEL_" name)

/* clang-format off */
static const Setting before_events[] = {
    { ROW("listen", LISTEN, listen, "127.0.0.1:6060", "where to serve HTTP") },
    { ROW("pid", PIDS, pids, NULL, "profile these processes") },
    { ROW("match", REGEX, match, NULL, "profile the JVMs whose main class or jar matches") },
};

static const Setting after_events[] = {
    { ROW("window", DURATION, window, "10s", "the length of a window"), BETWEEN("1s", "1h") },
    { ROW("schedule", CHOICE, schedule, "together", "all events in each window, or one in turn"),
      OF("together", "rotate") },
    { ROW("rest", DURATION, rest, "0s", "idle time between windows"), BETWEEN("0s", "24h") },
    { ROW("cpu.engine", CHOICE, cpu_engine, "auto", "what takes CPU samples; perf adds kernel frames"), OF("auto", "timer", "perf") },
    { ROW("budget", SHARE, budget, "1%", "CPU for sampling and pushing, of the JVM's; or off") },
    { ROW("probes.methods", WORDS, probe_methods, NULL, "count and time these methods") },
    { ROW("probes.budget", SHARE, probe_budget, "5%", "CPU for probes, of the JVM's; or off") },
    { ROW("spans.enabled", SWITCH, spans_enabled, "false", "follow the application's tracer, so that samples know their request") },
    { ROW("spans.methods", WORDS, span_methods, NULL, "each call of these methods is a request") },
    { ROW("spans.slow", DURATION, slow_span, "100ms", "requests that take this long are listed, and keep their profiles"),
      BETWEEN("1ms", "1h") },
    { ROW("spans.link", SWITCH, spans_link, "false", "mark root spans, so that Grafana links them to their profiles") },
    { ROW("frame-buffer", SIZE, frame_buffer, "4MiB", "memory shared with each JVM"), BETWEEN("64KiB", "1GiB") },
    { ROW("max-depth", COUNT, max_depth, "2048", "frames kept of a stack"), BETWEEN("1", "65536") },
    { ROW("max-stack-bytes", SIZE, max_stack_bytes, "256KiB", "bytes copied of a stack"), BETWEEN("1KiB", "16MiB") },
    { ROW("history.duration", DURATION, history_duration, "6h", "how long windows are kept"), BETWEEN("1s", "365d") },
    { ROW("history.memory", SIZE, history_memory, "16MiB", "memory for the samples of all JVMs"),
      BETWEEN("256KiB", "16GiB") },
    { ROW("history.dir", DIRECTORY, history_dir, NULL, "also keep the windows on disk, here") },
    { ROW("history.disk", SIZE, history_disk, "256MiB", "disk space for that"), BETWEEN("1MiB", "64GiB") },
    { ROW("service.name", TEXT, service_name, NULL, "replaces each JVM's own service name"), OTEL("SERVICE_NAME") },
    { ROW("service.version", TEXT, service_version, NULL, "the service's version") },
    { ROW("service.namespace", TEXT, service_namespace, NULL, "the service's namespace") },
    { ROW("labels", PAIRS, labels, NULL, "key=value,... added to all that is pushed") },
    { ROW("otlp.endpoint", URL, otlp[0].endpoint, NULL, "the base URL of an OTLP receiver"),
      .per_signal = true, OTEL("EXPORTER_OTLP_ENDPOINT") },
    { ROW("otlp.protocol", CHOICE, otlp[0].protocol, "http/protobuf", "how to push"), OF("http/protobuf", "grpc"),
      OTLP("PROTOCOL") },
    { ROW("otlp.signals", CHOICES, otlp_signals, "profiles,metrics", "what to push"), OF("profiles", "metrics") },
    { ROW("otlp.profiles.endpoint", URL, otlp[SIGNAL_PROFILES].own_endpoint, NULL, "the whole URL for profiles"),
      OTEL("EXPORTER_OTLP_PROFILES_ENDPOINT") },
    { ROW("otlp.metrics.endpoint", URL, otlp[SIGNAL_METRICS].own_endpoint, NULL, "the whole URL for metrics"),
      OTEL("EXPORTER_OTLP_METRICS_ENDPOINT") },
    { ROW("otlp.compression", CHOICE, otlp[0].compression, "gzip", "of request bodies"), OF("gzip", "none"),
      OTLP("COMPRESSION") },
    { ROW("otlp.headers", HEADERS, otlp[0].headers, NULL, "name=value,... sent with each request"), OTLP("HEADERS") },
    { ROW("otlp.headers-file", SECRET_FILE, otlp[0].headers_file, NULL, "more headers, one a line"),
      .per_signal = true },
    { ROW("otlp.ca-file", FILE, otlp[0].ca_file, NULL, "PEM certificates to trust"), OTLP("CERTIFICATE") },
    { ROW("otlp.cert-file", FILE, otlp[0].cert_file, NULL, "a PEM client certificate"), OTLP("CLIENT_CERTIFICATE") },
    { ROW("otlp.key-file", SECRET_FILE, otlp[0].key_file, NULL, "the client certificate's PEM key"),
      OTLP("CLIENT_KEY") },
    { ROW("otlp.timeout", DURATION, otlp[0].timeout, "10s", "for one request; 0 is none"), BETWEEN("0s", "24h"),
      OTLP("TIMEOUT") },
    { ROW("pyroscope.url", URL, pyroscope_url, NULL, "the base URL of a Pyroscope to push pprof to") },
    { ROW("pyroscope.tenant", HEADER_VALUE, pyroscope_tenant, NULL, "sent as X-Scope-OrgID") },
    { ROW("pyroscope.username", HEADER_VALUE, pyroscope_username, NULL, "for Basic authentication") },
    { ROW("pyroscope.password-file", SECRET_FILE, pyroscope_password_file, NULL, "holds that user's password") },
    { ROW("pyroscope.ca-file", FILE, pyroscope_ca_file, NULL, "PEM certificates to trust") },
    { ROW("pyroscope.trace-ids", SWITCH, pyroscope_trace_ids, "false", "push trace ids too; needs Pyroscope 2.1") },
    { ROW("metrics.interval", DURATION, metrics_interval, "60s", "time between pushes of metrics"),
      BETWEEN("1s", "24h"), OTEL("METRIC_EXPORT_INTERVAL") },
    { ROW("metrics.jvm", CHOICE, metrics_jvm, "prefixed", "how the JVM's own metrics are named"),
      OF("prefixed", "otel", "off") },
    { ROW("queue.memory", SIZE, queue_memory, "4MiB", "memory for what waits for a backend"),
      BETWEEN("16KiB", "16GiB") },
    { ROW("spool.dir", DIRECTORY, spool_dir, NULL, "keep what waits for a backend on disk, here") },
    { ROW("spool.size", SIZE, spool_size, "64MiB", "disk space for that"), BETWEEN("16KiB", "64GiB") },
    { ROW("spool.max-age", DURATION, spool_max_age, "1h", "how long anything waits"), BETWEEN("1s", "365d") },
    { ROW("http.token-file", SECRET_FILE, http_token_file, NULL, "holds the bearer token that requests must carry") },
    { ROW("http.tls.cert-file", FILE, http_cert_file, NULL, "serve HTTPS with this PEM certificate chain") },
    { ROW("http.tls.key-file", SECRET_FILE, http_key_file, NULL, "the certificate's PEM key") },
    { ROW("http.read", CHOICE, http_read, "any", "who may read profiles while no token is set"),
      OF("any", "loopback") },
    { ROW("http.control", CHOICE, http_control, "loopback", "who may use the routes that change anything"),
      OF("off", "loopback", "token") },
    { ROW("keep-alive", SWITCH, keep_alive, "false", "outlive crashes and wrong settings") },
    { ROW("exit-with-jvm", SWITCH, exit_with_jvm, "false", "exit once all JVMs have exited") },
    { ROW("shutdown-timeout", DURATION, shutdown_timeout, "5s", "time for the last pushes"), BETWEEN("0s", "1h") },
    { ROW("log.level", CHOICE, log_level, "info", "the least that is logged"), .choices = log_level_names },
    { ROW("log.format", CHOICE, log_format, "text", "the form of a log line"), OF("text", "json") },
};
/* clang-format on */

static void add_event_settings(GArray *rows)
{
    static GString *usual;
    usual = g_string_new(NULL);
    for (const NamedEvent *named = named_events(); named->name; named++)
        if (event_types[named->first].by_default)
            g_string_append_printf(usual, "%s%s", usual->len ? "," : "", named->name);
    g_array_append_vals(
        rows, &(Setting){ ROW("events", CHOICES, events, usual->str, "what to sample"), .choices = event_names() }, 1);
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        if (event_with_setting_of(event) != event)
            continue;
        const IntervalSetting *interval = &event_types[event].interval;
        const char *unit = event_types[event].weight.unit;
        Setting row = { ROW(interval->key, COUNT, intervals, interval->initial, interval->help),
                        BETWEEN(interval->lowest, interval->highest) };
        row.kind = strcmp(unit, "nanoseconds") == 0 ? KIND_DURATION
                   : strcmp(unit, "bytes") == 0     ? KIND_SIZE
                                                    : KIND_COUNT;
        row.member += event * sizeof(int64_t);
        g_array_append_val(rows, row);
    }
}

static void *join_rows(G_GNUC_UNUSED void *unused)
{
    GArray *rows = g_array_new(TRUE, FALSE, sizeof(Setting));
    g_array_append_vals(rows, before_events, G_N_ELEMENTS(before_events));
    add_event_settings(rows);
    return g_array_free(g_array_append_vals(rows, after_events, G_N_ELEMENTS(after_events)), FALSE);
}

const Setting *setting_rows(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, join_rows, NULL);
}

EventSet settings_events(const Settings *settings)
{
    EventSet events = 0;
    for (int choice = 0; named_events()[choice].name; choice++)
        events |= choice_is_set(settings->events, choice) ? named_events()[choice].events : 0;
    return events_with_implied(events) | (settings_want_spans(settings) ? EVENT_BIT(EVENT_SPANS) : 0);
}

int64_t settings_interval(const Settings *settings, Event event)
{
    Event owner = event_with_setting_of(event);
    int64_t set = owner == NO_EVENT ? 1 : settings->intervals[owner];
    return set ? set : event_types[event].interval.usual;
}

static char *respell(const char *key, char separator, bool upper)
{
    return g_strdelimit(upper ? g_ascii_strup(key, -1) : g_ascii_strdown(key, -1), "._-", separator);
}

const Setting *setting_find(const char *spelling)
{
    g_autofree char *wanted = respell(spelling, '-', false);
    for (const Setting *setting = setting_rows(); setting->key; setting++) {
        g_autofree char *key = respell(setting->key, '-', false);
        if (strcmp(key, wanted) == 0)
            return setting;
    }
    return NULL;
}

bool setting_is_group(const char *spelling)
{
    size_t length = strlen(spelling);
    for (const Setting *setting = setting_rows(); setting->key; setting++)
        if (g_ascii_strncasecmp(setting->key, spelling, length) == 0 && setting->key[length] == '.')
            return true;
    return false;
}

char *setting_hint(const char *spelling, char *(*spell)(const Setting *))
{
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func(g_free);
    for (const Setting *setting = setting_rows(); setting->key; setting++)
        g_ptr_array_add(keys, respell(setting->key, '-', false));
    g_ptr_array_add(keys, NULL);
    g_autofree char *wanted = respell(spelling, '-', false);
    const char *meant = text_meant(wanted, (const char *const *)keys->pdata);
    g_autofree char *spelled = meant ? spell(setting_find(meant)) : NULL;
    return meant ? g_strdup_printf("did you mean %s?", spelled)
                 : g_strdup("`sidelight serve --help` lists the settings");
}

Setting setting_for_signal(const Setting *setting, int signal)
{
    Setting own = *setting;
    own.member += (size_t)signal * sizeof(OtlpSettings);
    own.per_signal = false;
    return own;
}

char *setting_as_flag(const Setting *setting)
{
    g_autofree char *dashed = respell(setting->key, '-', false);
    return g_strconcat("--", dashed, NULL);
}

char *setting_as_variable(const Setting *setting)
{
    g_autofree char *upper = respell(setting->key, '_', true);
    return g_strconcat("SIDELIGHT_", upper, NULL);
}

char *setting_as_quoted_key(const Setting *setting)
{
    return g_strdup_printf("\"%s\"", setting->key);
}

void settings_append_help(GString *out)
{
    for (const Setting *setting = setting_rows(); setting->key; setting++) {
        g_autofree char *flag = setting_as_flag(setting);
        g_string_append_printf(out, "  %-26s%s", flag, setting->help);
        if (setting->initial)
            g_string_append_printf(out, " (%s)", setting->initial);
        g_string_append_c(out, '\n');
    }
}

void settings_destroy(Settings *settings)
{
    for (const Setting *setting = setting_rows(); setting->key; setting++)
        setting_clear(setting, settings);
    g_array_unref(settings->otel_attributes);
    g_free(settings);
}
