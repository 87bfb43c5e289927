#include "model/metrics.h"

#include "base/clock.h"

#include <math.h>
#include <string.h>

static void release_resource(void *resource)
{
    resource_release(resource);
}

void histogram_add(Histogram *histogram, uint64_t count, double sum)
{
    size_t bucket = 0;
    while (bucket < histogram->bound_count && sum > histogram->bounds[bucket] * (double)count)
        bucket++;
    histogram->counts[bucket] += count;
    histogram->sum += sum;
}

Metrics *metrics_create(void)
{
    Metrics *metrics = g_new0(Metrics, 1);
    *metrics = (Metrics){ g_array_new(FALSE, FALSE, sizeof(Point)), g_ptr_array_new_with_free_func(release_resource),
                          g_string_chunk_new(1024), clock_now(), 0 };
    return metrics;
}

void metrics_destroy(Metrics *metrics)
{
    for (guint i = 0; i < metrics->points->len; i++)
        g_free(g_array_index(metrics->points, Point, i).histogram);
    g_array_unref(metrics->points);
    g_ptr_array_unref(metrics->resources);
    g_string_chunk_free(metrics->texts);
    g_free(metrics);
}

void metrics_begin_resource(Metrics *metrics, Resource *resource, int64_t since)
{
    g_ptr_array_add(metrics->resources, resource_hold(resource));
    metrics->since = since;
}

void metrics_add(Metrics *metrics, const Metric *metric, double value, const char *const *labels)
{
    if (!isfinite(value))
        return;
    const Resource *resource = metrics->resources->len ? metrics->resources->pdata[metrics->resources->len - 1] : NULL;
    Point point = { *metric, resource, metrics->since, value, NULL, { NULL } };
    const char **next = point.labels;
    if (resource) {
        g_autofree char *pid = g_strdup_printf("%d", resource->pid);
        *next++ = "pid";
        *next++ = g_string_chunk_insert_const(metrics->texts, pid);
        *next++ = "service_name";
        *next++ = resource->service_name;
    }
    for (; labels && *labels; labels++) {
        g_assert(next < point.labels + G_N_ELEMENTS(point.labels) - 1);
        *next++ = g_string_chunk_insert_const(metrics->texts, *labels);
    }
    g_array_append_val(metrics->points, point);
}

void metrics_add_histogram(Metrics *metrics, const Metric *metric, const Histogram *histogram,
                           const char *const *labels)
{
    metrics_add(metrics, metric, 0, labels);
    g_array_index(metrics->points, Point, metrics->points->len - 1).histogram = g_memdup2(histogram, sizeof *histogram);
}

static int compare_metrics(const Metric *a, const Metric *b)
{
    int by_name = strcmp(a->name, b->name);
    return by_name ? by_name : strcmp(a->unit, b->unit);
}

bool metrics_same(const Metric *a, const Metric *b)
{
    return compare_metrics(a, b) == 0;
}

static int compare_points(const void *left, const void *right)
{
    return compare_metrics(&(*(const Point *const *)left)->metric, &(*(const Point *const *)right)->metric);
}

GPtrArray *metrics_by_name(const Metrics *metrics)
{
    GPtrArray *points = g_ptr_array_sized_new(metrics->points->len);
    for (guint i = 0; i < metrics->points->len; i++)
        g_ptr_array_add(points, &g_array_index(metrics->points, Point, i));
    g_ptr_array_sort(points, compare_points);
    return points;
}
