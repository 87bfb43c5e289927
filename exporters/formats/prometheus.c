#include "model/metrics.h"

#include <string.h>

static char *prometheus_name(const Metric *metric)
{
    const char *unit = strcmp(metric->unit, "s") == 0    ? "_seconds"
                       : strcmp(metric->unit, "By") == 0 ? "_bytes"
                       : strcmp(metric->unit, "1") == 0  ? "_ratio"
                                                         : "";
    return g_strdelimit(g_strconcat(metric->name, unit, metric->kind == METRIC_COUNTER ? "_total" : "", NULL), ".",
                        '_');
}

static void append_label(GString *out, const char *key, const char *value)
{
    for (; *key; key++)
        g_string_append_c(out, *key == '.' ? '_' : *key);
    g_string_append(out, "=\"");
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *value == '\n' ? 'n' : *value);
    }
    g_string_append_c(out, '"');
}

static void append_series(GString *out, const char *name, const char *suffix, const Point *point, const char *bound,
                          double value)
{
    g_string_append_printf(out, "%s%s", name, suffix);
    for (const char *const *label = point->labels; *label; label += 2) {
        g_string_append_c(out, label == point->labels ? '{' : ',');
        append_label(out, label[0], label[1]);
    }
    if (bound)
        g_string_append_printf(out, "%cle=\"%s\"", point->labels[0] ? ',' : '{', bound);
    g_string_append_printf(out, "%s %.15g\n", point->labels[0] || bound ? "}" : "", value);
}

static void append_histogram(GString *out, const char *name, const Point *point)
{
    const Histogram *histogram = point->histogram;
    double count = 0;
    for (size_t i = 0; i <= histogram->bound_count; i++) {
        g_autofree char *bound =
            i < histogram->bound_count ? g_strdup_printf("%.15g", histogram->bounds[i]) : g_strdup("+Inf");
        append_series(out, name, "_bucket", point, bound, count += (double)histogram->counts[i]);
    }
    append_series(out, name, "_sum", point, NULL, histogram->sum);
    append_series(out, name, "_count", point, NULL, count);
}

static const char *type_name(const char *name, MetricKind kind)
{
    static const char *const types[] = { "counter", "gauge", "gauge", "histogram" };
    /* OpenTelemetry has gauges with this ending, which Prometheus keeps for histograms. */
    return g_str_has_suffix(name, "_count") ? "untyped" : types[kind];
}

GBytes *prometheus_encode(const Metrics *metrics)
{
    GString *out = g_string_new(NULL);
    g_autoptr(GPtrArray) points = metrics_by_name(metrics);
    for (guint i = 0; i < points->len; i++) {
        const Point *point = points->pdata[i];
        g_autofree char *name = prometheus_name(&point->metric);
        if (i == 0 || !metrics_same(&point->metric, &((const Point *)points->pdata[i - 1])->metric))
            g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, point->metric.help, name,
                                   type_name(name, point->metric.kind));
        if (point->histogram)
            append_histogram(out, name, point);
        else
            append_series(out, name, "", point, NULL, point->value);
    }
    return g_string_free_to_bytes(out);
}
