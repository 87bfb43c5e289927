/* settings.h: all settings, checked.
 * Ownership: a Settings owns its texts and lists.
 * Threads: any may read them, since they never change after the start. */
#pragma once
#include "config/events.h"

#include <glib.h>
#include <stdbool.h>

enum { SCHEDULE_TOGETHER, SCHEDULE_ROTATE };
enum { ENGINE_AUTO, ENGINE_TIMER, ENGINE_PERF };
enum { SIGNAL_PROFILES, SIGNAL_METRICS, SIGNAL_COUNT };
enum { PROTOCOL_HTTP, PROTOCOL_GRPC };
enum { COMPRESSION_GZIP, COMPRESSION_NONE };
enum { JVM_METRICS_PREFIXED, JVM_METRICS_OTEL, JVM_METRICS_OFF };
enum { READ_ANY, READ_LOOPBACK };
enum { CONTROL_OFF, CONTROL_LOOPBACK, CONTROL_TOKEN };

enum { WHOLE_SHARE = 1000000 };

typedef struct {
    char *host; /* empty for every address */
    uint16_t port;
} ListenAddress;

/* OpenTelemetry's variables can set these for each signal apart. */
typedef struct {
    char *endpoint, *own_endpoint;          /* the base URL, and the signal's whole one */
    int64_t protocol, compression, timeout; /* a timeout of 0 is none */
    GArray *headers;                        /* of Attribute */
    char *headers_file, *ca_file, *cert_file, *key_file;
} OtlpSettings;

/* Durations are nanoseconds. A set of choices has a bit for each. Text that is not set is NULL. */
typedef struct {
    ListenAddress listen;
    GArray *pids; /* of int */
    GRegex *match;
    int64_t events, window, schedule, rest;
    int64_t intervals[EVENT_LIMIT]; /* by the first event that has the setting; see settings_interval() */
    int64_t cpu_engine;
    int64_t budget, probe_budget; /* in WHOLE_SHARE; 0 is off */
    GStrv probe_methods, span_methods;
    int64_t spans_enabled, spans_link, slow_span;
    int64_t frame_buffer, max_depth, max_stack_bytes, history_duration, history_memory, history_disk;
    char *history_dir;
    char *service_name, *service_version, *service_namespace;
    GArray *labels, *otel_attributes; /* of Attribute; the second is OTEL_RESOURCE_ATTRIBUTES */
    OtlpSettings otlp[SIGNAL_COUNT];
    char *pyroscope_url, *pyroscope_tenant, *pyroscope_username, *pyroscope_password_file, *pyroscope_ca_file;
    char *spool_dir;
    int64_t pyroscope_trace_ids;
    int64_t otlp_signals, metrics_interval, metrics_jvm, queue_memory, spool_size, spool_max_age;
    char *http_token_file, *http_cert_file, *http_key_file;
    int64_t http_read, http_control, shutdown_timeout, log_level, log_format, keep_alive, exit_with_jvm;

    /* Set by commands, not by users: */
    int ancestor; /* if not 0, only its descendants are profiled */
} Settings;

void settings_destroy(Settings *settings);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Settings, settings_destroy)
EventSet settings_events(const Settings *settings);
int64_t settings_interval(const Settings *settings, Event event); /* 1 for one that has none */
void settings_append_help(GString *out);
/* Adds "name=value,...", percent-encoded, or lines of "name=value" or "name: value". No error repeats a value. */
bool settings_parse_headers(GArray *headers, const char *text, bool as_lines, GError **error);

static inline bool choice_is_set(int64_t choices, int choice)
{
    return choices >> choice & 1;
}

static inline bool settings_want_spans(const Settings *settings)
{
    return settings->spans_enabled || settings->span_methods;
}
