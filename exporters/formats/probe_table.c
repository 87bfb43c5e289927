#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "exporters/formats/probe_reports.h"
#include "exporters/formats/waits_text.h"

#include <inttypes.h>
#include <string.h>

enum { SHOWN_HISTOGRAMS = 10 };

static int compare_results(const void *left, const void *right)
{
    const ProbeResult *a = *(const ProbeResult *const *)left, *b = *(const ProbeResult *const *)right;
    return a->counts.total != b->counts.total
               ? (a->counts.total < b->counts.total) - (a->counts.total > b->counts.total)
               : strcmp(a->method, b->method);
}

GPtrArray *probe_results_ranked(const ProbeSet *set)
{
    GPtrArray *ranked = g_ptr_array_new();
    g_ptr_array_extend(ranked, set->results, NULL, NULL);
    g_ptr_array_sort(ranked, compare_results);
    return ranked;
}

json_t *probe_result_json(const ProbeResult *result)
{
    const CallCounts *counts = &result->counts;
    json_t *histogram = json_array();
    for (int i = 0; i < DURATION_CLASSES; i++)
        if (counts->classes[i])
            json_array_append_new(histogram, json_pack("{sf sI}", "below_seconds", in_seconds(INT64_C(1) << i), "calls",
                                                       (json_int_t)counts->classes[i]));
    return json_pack("{ss sI sI sf sf sf sf so ss}", "method", result->method, "calls", (json_int_t)counts->calls,
                     "exceptions", (json_int_t)counts->exceptions, "total_seconds", in_seconds(counts->total),
                     "self_seconds", in_seconds(call_counts_self(counts)), "mean_seconds",
                     in_seconds(counts->total / MAX(counts->calls, 1)), "max_seconds", in_seconds(counts->longest),
                     "histogram", histogram, "removed", result->removal ? result->removal : "");
}

void probe_table_append(GString *out, const ProbeSet *set)
{
    g_autoptr(GPtrArray) ranked = probe_results_ranked(set);
    guint called = 0;
    g_string_append_printf(out, "%12s %10s %9s %9s %9s %9s  method\n", "calls", "exceptions", "total", "self", "mean",
                           "max");
    for (guint i = 0; i < ranked->len; i++) {
        const ProbeResult *result = ranked->pdata[i];
        const CallCounts *counts = &result->counts;
        const int64_t times[] = { counts->total, call_counts_self(counts), counts->total / MAX(counts->calls, 1),
                                  counts->longest };
        called += counts->calls > 0;
        g_string_append_printf(out, "%12" PRId64 " %10" PRId64, counts->calls, counts->exceptions);
        for (size_t t = 0; t < G_N_ELEMENTS(times); t++) {
            g_autofree char *time = units_format_duration(times[t]);
            g_string_append_printf(out, " %9s", time);
        }
        text_append_printable(g_string_append(out, "  "), result->method, "");
        g_string_append(out, result->removal ? " (removed)\n" : "\n");
    }
    for (guint i = 0; i < MIN(called, SHOWN_HISTOGRAMS); i++) {
        const ProbeResult *result = ranked->pdata[i];
        text_append_printable(g_string_append(out, "\n  "), result->method, "");
        waits_append_bars(g_string_append_c(out, '\n'), result->counts.classes);
    }
}

G_STATIC_ASSERT((int)DURATION_CLASSES == (int)WAIT_CLASSES);
