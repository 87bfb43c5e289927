#include "base/clock.h"
#include "exporters/formats/otlp_common.h"
#include "model/metrics.h"
#include "otlp_metrics.pb-c.h"

enum { CUMULATIVE = 2 };

typedef struct {
    GPtrArray *scratch;
    const Metrics *metrics;
    int64_t started;
} OtlpMetricsWriter;

/* Labels are text, but the semantic conventions give this one another type. */
static Otlp__KeyValue *make_attribute(const OtlpMetricsWriter *writer, const char *key, const char *text)
{
    Otlp__KeyValue *attribute = otlp_attribute(writer->scratch, key, text);
    if (g_str_equal(key, "jvm.thread.daemon")) {
        attribute->value->value_case = OTLP__ANY_VALUE__VALUE_BOOLEAN;
        attribute->value->boolean = g_str_equal(text, "true");
    }
    return attribute;
}

static Otlp__NumberPoint *make_point(const OtlpMetricsWriter *writer, const Point *source)
{
    Otlp__NumberPoint point = OTLP__NUMBER_POINT__INIT;
    point.start_unix_nano = (uint64_t)clock_to_unix(source->resource ? source->since : writer->started);
    point.time_unix_nano = (uint64_t)clock_to_unix(MAX(writer->metrics->time, source->since));
    point.value_case = OTLP__NUMBER_POINT__VALUE_NUMBER;
    point.number = source->value;
    point.attributes = scratch_zeros(writer->scratch, METRIC_LABEL_LIMIT * sizeof(void *));
    for (const char *const *label = source->labels; *label; label += 2)
        point.attributes[point.n_attributes++] = make_attribute(writer, label[0], label[1]);
    return scratch_copy(writer->scratch, &point, sizeof point);
}

static Otlp__HistogramPoint *make_histogram_point(const OtlpMetricsWriter *writer, const Point *source)
{
    const Otlp__NumberPoint *shared = make_point(writer, source);
    Histogram *histogram = source->histogram;
    Otlp__HistogramPoint point = OTLP__HISTOGRAM_POINT__INIT;
    point.start_unix_nano = shared->start_unix_nano;
    point.time_unix_nano = shared->time_unix_nano;
    point.n_attributes = shared->n_attributes;
    point.attributes = shared->attributes;
    point.total_case = OTLP__HISTOGRAM_POINT__TOTAL_SUM;
    point.sum = histogram->sum;
    point.n_bounds = histogram->bound_count;
    point.bounds = (double *)(uintptr_t)histogram->bounds;
    point.bucket_counts = histogram->counts;
    while (point.n_bucket_counts <= histogram->bound_count)
        point.count += histogram->counts[point.n_bucket_counts++];
    return scratch_copy(writer->scratch, &point, sizeof point);
}

static Otlp__Metric *make_metric(const OtlpMetricsWriter *writer, const Point *const *sources, size_t count)
{
    MetricKind kind = sources[0]->metric.kind;
    void **points = scratch_zeros(writer->scratch, count * sizeof(void *));
    for (size_t i = 0; i < count; i++)
        points[i] = kind == METRIC_HISTOGRAM ? (void *)make_histogram_point(writer, sources[i])
                                             : (void *)make_point(writer, sources[i]);
    Otlp__Metric metric = OTLP__METRIC__INIT;
    metric.name = unconst(sources[0]->metric.name);
    metric.description = unconst(sources[0]->metric.help);
    metric.unit = unconst(sources[0]->metric.unit);
    if (kind == METRIC_HISTOGRAM) {
        Otlp__Histogram histogram = { PROTOBUF_C_MESSAGE_INIT(&otlp__histogram__descriptor), count, (void *)points,
                                      CUMULATIVE };
        metric.data_case = OTLP__METRIC__DATA_HISTOGRAM;
        metric.histogram = scratch_copy(writer->scratch, &histogram, sizeof histogram);
    } else if (kind == METRIC_GAUGE) {
        Otlp__Gauge gauge = { PROTOBUF_C_MESSAGE_INIT(&otlp__gauge__descriptor), count, (void *)points };
        metric.data_case = OTLP__METRIC__DATA_GAUGE;
        metric.gauge = scratch_copy(writer->scratch, &gauge, sizeof gauge);
    } else {
        Otlp__Sum sum = { PROTOBUF_C_MESSAGE_INIT(&otlp__sum__descriptor), count, (void *)points, CUMULATIVE,
                          kind == METRIC_COUNTER };
        metric.data_case = OTLP__METRIC__DATA_SUM;
        metric.sum = scratch_copy(writer->scratch, &sum, sizeof sum);
    }
    return scratch_copy(writer->scratch, &metric, sizeof metric);
}

static void write_resource(const OtlpMetricsWriter *writer, GByteArray *out, const GPtrArray *by_name,
                           const Resource *resource, const GArray *attributes)
{
    const Point **points = scratch_zeros(writer->scratch, by_name->len * sizeof(void *));
    size_t count = 0;
    for (guint i = 0; i < by_name->len; i++)
        if (((const Point *)by_name->pdata[i])->resource == resource)
            points[count++] = by_name->pdata[i];
    Otlp__ScopeMetrics scope = OTLP__SCOPE_METRICS__INIT;
    scope.scope = otlp_scope(writer->scratch);
    scope.metrics = scratch_zeros(writer->scratch, count * sizeof(void *));
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && metrics_same(&points[first]->metric, &points[end]->metric))
            end++;
        scope.metrics[scope.n_metrics++] = make_metric(writer, points + first, end - first);
    }
    Otlp__ResourceMetrics message = OTLP__RESOURCE_METRICS__INIT;
    message.resource = otlp_resource(writer->scratch, attributes, resource ? resource->pid : 0);
    message.n_scopes = 1;
    message.scopes = &(Otlp__ScopeMetrics *){ &scope };
    Otlp__MetricsRequest request = OTLP__METRICS_REQUEST__INIT;
    request.n_resources = 1;
    request.resources = &(Otlp__ResourceMetrics *){ &message };
    pack_append(out, &request);
}

GBytes *otlp_metrics_encode(const Metrics *metrics, const GArray *own_attributes, int64_t started)
{
    g_autoptr(GPtrArray) scratch = scratch_create();
    g_autoptr(GPtrArray) by_name = metrics_by_name(metrics);
    OtlpMetricsWriter writer = { scratch, metrics, started };
    GByteArray *out = g_byte_array_new();
    write_resource(&writer, out, by_name, NULL, own_attributes);
    for (guint i = 0; i < metrics->resources->len; i++) {
        const Resource *resource = metrics->resources->pdata[i];
        write_resource(&writer, out, by_name, resource, resource->attributes);
    }
    return g_byte_array_free_to_bytes(out);
}
