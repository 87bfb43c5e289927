#include "exporters/metrics.h"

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

GBytes *prometheus_encode(const Metrics *metrics)
{
    GString *out = g_string_new(NULL);
    g_autoptr(GPtrArray) points = metrics_by_name(metrics);
    for (guint i = 0; i < points->len; i++) {
        const Point *point = points->pdata[i];
        g_autofree char *name = prometheus_name(&point->metric);
        if (i == 0 || !metrics_same(&point->metric, &((const Point *)points->pdata[i - 1])->metric))
            g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, point->metric.help, name,
                                   point->metric.kind == METRIC_COUNTER ? "counter" : "gauge");
        g_string_append(out, name);
        for (const char *const *label = point->labels; *label; label += 2) {
            g_string_append_c(out, label == point->labels ? '{' : ',');
            append_label(out, label[0], label[1]);
        }
        g_string_append_printf(out, "%s %.15g\n", point->labels[0] ? "}" : "", point->value);
    }
    return g_string_free_to_bytes(out);
}
