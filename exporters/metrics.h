/* metrics.h: the values of all metrics at one moment, and their two formats.
 * A metric has its OpenTelemetry name. Its Prometheus name follows by Prometheus's own rules, so that
 * pushing and scraping give the same series. */
#pragma once
#include "profile/window.h"

typedef enum { METRIC_COUNTER, METRIC_GAUGE } MetricKind;

typedef struct {
    const char *name, *unit;
    MetricKind kind;
    const char *help;
} Metric;

enum { METRIC_LABEL_LIMIT = 6 };

typedef struct {
    Metric metric;
    const Subject *subject; /* NULL for the sidecar itself */
    int64_t since;
    double value;
    const char *labels[2 * METRIC_LABEL_LIMIT + 1]; /* key, value, ..., NULL */
} Point;

typedef struct {
    GArray *points;
    GPtrArray *subjects;
    GStringChunk *texts;
    int64_t time, since;
} Metrics;

#define COUNTER(name, unit, help) \
    &(const Metric) \
    { \
        "sidelight." name, unit, METRIC_COUNTER, help \
    }
#define GAUGE(name, unit, help) \
    &(const Metric) \
    { \
        "sidelight." name, unit, METRIC_GAUGE, help \
    }
#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })

Metrics *metrics_create(void);
void metrics_destroy(Metrics *metrics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Metrics, metrics_destroy)
/* Later points are about this JVM, whose counters began at since. */
void metrics_begin_subject(Metrics *metrics, Subject *subject, int64_t since);
/* The metric's strings must be literals. Labels are copied, and may be NULL. */
void metrics_add(Metrics *metrics, const Metric *metric, double value, const char *const *labels);
/* The points, with those of one metric together. */
GPtrArray *metrics_by_name(const Metrics *metrics);
bool metrics_same(const Metric *a, const Metric *b);

GBytes *prometheus_encode(const Metrics *metrics);
/* own_attributes and started describe the sidecar's own resource. */
GBytes *otlp_metrics_encode(const Metrics *metrics, const GArray *own_attributes, int64_t started);
