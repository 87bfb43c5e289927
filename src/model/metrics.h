/* metrics.h: the values of all metrics at one moment, and their two formats. A metric has its OpenTelemetry name.
 * Its Prometheus name follows by Prometheus's own rules, so that pushing and scraping give the same series.
 * Ownership: Metrics holds its resources, and copies labels and histograms.
 * Threads: one at a time; it may be handed to another.
 * Memory: a point for each series. It lives for one scrape or one push. */
#pragma once
#include "model/window.h"

/* A level is a gauge whose series can be added up. */
typedef enum { METRIC_COUNTER, METRIC_GAUGE, METRIC_LEVEL, METRIC_HISTOGRAM } MetricKind;

typedef struct {
    const char *name, *unit;
    MetricKind kind;
    const char *help;
} Metric;

enum { METRIC_LABEL_LIMIT = 6, BOUND_LIMIT = 15 };

typedef struct {
    const double *bounds; /* static and rising; each belongs to the bucket below it */
    size_t bound_count;
    uint64_t counts[BOUND_LIMIT + 1];
    double sum;
} Histogram;

void histogram_add(Histogram *histogram, uint64_t count, double sum);

typedef struct {
    Metric metric;
    const Resource *resource; /* NULL for the sidecar itself */
    int64_t since;
    double value;
    Histogram *histogram;                           /* or NULL */
    const char *labels[2 * METRIC_LABEL_LIMIT + 1]; /* key, value, ..., NULL */
} Point;

typedef struct {
    GArray *points;
    GPtrArray *resources;
    GStringChunk *texts;
    int64_t time, since;
} Metrics;

#define METRIC(kind, name, unit, help) (&(const Metric){ "sidelight." name, unit, METRIC_##kind, help })
#define COUNTER(name, unit, help) METRIC(COUNTER, name, unit, help)
#define GAUGE(name, unit, help) METRIC(GAUGE, name, unit, help)
#define LEVEL(name, unit, help) METRIC(LEVEL, name, unit, help)
#define HISTOGRAM(name, unit, help) METRIC(HISTOGRAM, name, unit, help)
#define NOT_KNOWN __builtin_nan("")
#define LABELS(...) ((const char *const[]){ __VA_ARGS__, NULL })

Metrics *metrics_create(void);
void metrics_destroy(Metrics *metrics);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Metrics, metrics_destroy)
/* Later points are about this JVM, whose counters began at since. */
void metrics_begin_resource(Metrics *metrics, Resource *resource, int64_t since);
/* The metric's strings must be literals. Labels are copied, and may be NULL. A value that is NOT_KNOWN is left out. */
void metrics_add(Metrics *metrics, const Metric *metric, double value, const char *const *labels);
void metrics_add_histogram(Metrics *metrics, const Metric *metric, const Histogram *histogram,
                           const char *const *labels);
/* The points, with those of one metric together. */
GPtrArray *metrics_by_name(const Metrics *metrics);
bool metrics_same(const Metric *a, const Metric *b);

GBytes *prometheus_encode(const Metrics *metrics);
/* own_attributes and started describe the sidecar's own resource. */
GBytes *otlp_metrics_encode(const Metrics *metrics, const GArray *own_attributes, int64_t started);
