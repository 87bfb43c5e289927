#include "metrics/self_metrics.h"

#include "base/clock.h"
#include "findings/findings.h"
#include "metrics/jvm_metrics.h"

#include <string.h>

#define OVERHEAD \
    COUNTER("overhead_cpu", "s", "CPU time of the sidecar, and of the threads, handlers and callbacks of the agent.")

static int64_t sum_over(const int64_t values[EVENT_LIMIT], EventSet events)
{
    int64_t sum = 0;
    for (Event event = 0; event < EVENT_LIMIT; event++)
        sum = add_saturating(sum, events_hold(events, event) ? values[event] : 0);
    return sum;
}

static void measure_event(Metrics *metrics, const TargetStatus *status, const Window *totals, const EventPlan *plan,
                          NamedEvent named)
{
    const SampleCounts *counts = &status->progress.counts;
    Event first = named.first;
    metrics_add(metrics, GAUGE("event_active", "", "Whether the event is being sampled now."),
                (named.events & status->progress.on) != 0, LABELS("event", named.name));
    if (!(named.events & plan->chosen))
        return;
    metrics_add(metrics, COUNTER("sampled", "s", "Time for which the event was sampled."),
                in_seconds(totals->sampled[first]), LABELS("event", named.name));
    metrics_add(metrics, COUNTER("agent_cpu", "s", "CPU time that the agent has spent on the event."),
                in_seconds(sum_over(status->progress.cost.agent_by_event, named.events)), LABELS("event", named.name));
    if (event_is_snapshot(first))
        return;
    if (first == EVENT_CPU)
        metrics_add(metrics, GAUGE("perf_clock_threads", "{thread}", "Threads that cpu.engine: auto samples by perf."),
                    (double)status->progress.user_clocks, NULL);
    if (first == EVENT_WALL)
        metrics_add(metrics, GAUGE("wall_thread", "1", "The share of the threads that each wall tick looks at."),
                    1 / (double)MAX(status->progress.wall_stride, 1), NULL);
    if (first == EVENT_MONITOR)
        metrics_add(metrics, GAUGE("lock_timing", "1", "The share of the time in which waits are timed."),
                    1 / (double)MAX(status->progress.wait_stride, 1), NULL);
    metrics_add(metrics, COUNTER("samples", "{sample}", "Samples taken."),
                (double)sum_over(counts->samples, named.events), LABELS("event", named.name));
    metrics_add(
        metrics,
        COUNTER("samples_dropped", "{sample}", "Samples whose stack was lost. Their weight is under [dropped]."),
        (double)sum_over(counts->dropped, named.events), LABELS("event", named.name, "reason", "buffer_full"));
    if (!event_types[first].interval.key)
        return;
    if (strcmp(event_types[first].weight.unit, "bytes") == 0)
        metrics_add(metrics, GAUGE("sampling_interval", "By", "Allocated bytes between samples."),
                    (double)status->progress.periods[first], LABELS("event", named.name));
    else if (strcmp(event_types[first].weight.unit, "nanoseconds") == 0)
        metrics_add(metrics, GAUGE("sampling_interval", "s", "Time between samples."),
                    in_seconds(status->progress.periods[first]), LABELS("event", named.name));
    else
        metrics_add(metrics, GAUGE("sampling_interval_events", "", "Exceptions or perf events between samples."),
                    (double)status->progress.periods[first], LABELS("event", named.name));
}

static void measure_probes(Metrics *metrics, Prober *prober)
{
    /* Every other power of two, from 128 ns on. */
    enum { FIRST_CLASS = 7 };
    static const double bounds[BOUND_LIMIT] = { 0x1p7 / 1e9,  0x1p9 / 1e9,  0x1p11 / 1e9, 0x1p13 / 1e9, 0x1p15 / 1e9,
                                                0x1p17 / 1e9, 0x1p19 / 1e9, 0x1p21 / 1e9, 0x1p23 / 1e9, 0x1p25 / 1e9,
                                                0x1p27 / 1e9, 0x1p29 / 1e9, 0x1p31 / 1e9, 0x1p33 / 1e9, 0x1p35 / 1e9 };
    g_autoptr(GArray) probes = prober_copy_probes(prober);
    for (guint index = 0; index < probes->len; index++) {
        const ProbeResult *probe = &g_array_index(probes, ProbeResult, index);
        const CallCounts *counts = &probe->counts;
        const char *const *labels = LABELS("method", probe->method);
        Histogram durations = { bounds, BOUND_LIMIT, .sum = in_seconds(counts->total) };
        for (int i = 0; i < DURATION_CLASSES; i++)
            durations.counts[CLAMP((i - FIRST_CLASS + 1) / 2, 0, BOUND_LIMIT)] += (uint64_t)counts->classes[i];
        metrics_add_histogram(metrics, HISTOGRAM("probe_duration", "s", "Calls of a probed method."), &durations,
                              labels);
        metrics_add(metrics, COUNTER("probe_exceptions", "{call}", "Calls that ended by an exception."),
                    (double)counts->exceptions, labels);
        metrics_add(metrics, COUNTER("probe_self", "s", "Time in a probed method, less its probed callees."),
                    in_seconds(call_counts_self(counts)), labels);
        metrics_add(metrics, GAUGE("probe_longest", "s", "The longest call since the probe was added."),
                    in_seconds(counts->longest), labels);
    }
}

static void measure_regions(Metrics *metrics, MemoryAccount account)
{
    for (Region region = 0; region < REGION_COUNT && account.time; region++)
        metrics_add(metrics, LEVEL("jvm.memory.resident", "By", "The process's resident memory, by what it is for."),
                    (double)account.regions[region], LABELS("region", region_names[region]));
}

static void measure_hooks(Metrics *metrics, const uint64_t calls[HOOKED_FUNCTIONS])
{
#define NAME(name) #name,
    static const char *const names[] = { MEMORY_FUNCTIONS(NAME) LOCK_FUNCTIONS(NAME) };
    for (HookedFunction function = 0; function < HOOKED_FUNCTIONS; function++)
        metrics_add(metrics, COUNTER("native_calls", "{call}", "Calls of a function while it was hooked."),
                    calls[function] ? (double)calls[function] : NOT_KNOWN, LABELS("function", names[function]));
}

static void measure_findings(Metrics *metrics, const TargetStatus *status, History *history)
{
    int64_t now = clock_now();
    g_autoptr(Window) open = recording_copy_open_window(status->recording);
    g_autoptr(GPtrArray) windows = history_select(history, now - USUAL_FINDINGS_RANGE, open ? open->start : INT64_MAX);
    if (open)
        g_ptr_array_add(windows, window_hold(open));
    findings_measure(windows, status->resource, now, metrics);
}

static void measure_target(Metrics *metrics, const TargetStatus *status, const SessionContext *context)
{
    const EventPlan *plan = &context->plan;
    static const char *const outcomes[WALK_OUTCOMES] = { "complete", "truncated", "failed" };
    const TargetProgress *progress = &status->progress;
    const char *version = status->resource->java_version;
    metrics_begin_resource(metrics, status->resource, status->found_at);
    metrics_add(metrics, GAUGE("target_info", "", "A JVM that the sidecar knows, and its state."), 1,
                LABELS("state", target_state_name(status->state), "reason", refusal_name(status->reason),
                       "java_version", version ? version : ""));
    if (!status->recording)
        return;
    g_autoptr(Window) totals = recording_copy_times(status->recording);
    for (const NamedEvent *named = named_events(); named->name; named++)
        if (named->events & plan->listed)
            measure_event(metrics, status, totals, plan, *named);
    for (int i = 0; i < WALK_OUTCOMES; i++)
        metrics_add(metrics, COUNTER("stacks", "{stack}", "Stacks walked."), (double)progress->counts.stacks[i],
                    LABELS("outcome", outcomes[i]));
    metrics_add(metrics,
                GAUGE("frame_buffer_usage", "1", "The frame buffer's peak fill over the last and the open window."),
                (double)progress->peak_buffer_bytes / (double)MAX(progress->buffer_bytes, 1), NULL);
    metrics_add(metrics, GAUGE("frame_buffer_capacity", "By", "The frame buffer's size."),
                (double)progress->buffer_bytes, NULL);
    metrics_add(metrics, COUNTER("windows", "{window}", "Windows closed."), (double)progress->windows, NULL);
    metrics_add(metrics, GAUGE("last_window_timestamp", "s", "When the last window closed, or 0."),
                progress->windows ? in_seconds(clock_to_unix(progress->last_window_end)) : 0, NULL);
    if (plan->chosen & events_where(event_is_wait))
        metrics_add_histogram(metrics, HISTOGRAM("lock_wait", "s", "Waits for monitors and locks."),
                              &progress->counts.lock_waits, NULL);
    metrics_add(metrics, OVERHEAD, in_seconds(progress->cost.agent), LABELS("side", "jvm"));
    const Metric *entries = GAUGE("cache_entries", "{entry}", "Entries in a cache of the JVM's structures.");
    metrics_add(metrics, entries, (double)progress->cached_methods, LABELS("cache", "methods"));
    metrics_add(metrics, entries, (double)progress->cached_code, LABELS("cache", "code"));
    measure_hooks(metrics, progress->hooked_calls);
    measure_findings(metrics, status, context->history);
    if (status->prober)
        measure_probes(metrics, status->prober);
    metrics->since = status->started_at;
    if (status->state == TARGET_PROFILING && context->settings->metrics_jvm != JVM_METRICS_OFF)
        measure_regions(metrics, recording_last_memory(status->recording));
    if (status->view && context->settings->metrics_jvm != JVM_METRICS_OFF)
        jvm_metrics_measure(status->view, progress, metrics, context->settings->metrics_jvm == JVM_METRICS_PREFIXED);
}

void self_metrics_add_sidecar(Metrics *metrics, const SessionContext *context, bool settings_are_valid)
{
    metrics_add(metrics, GAUGE("build_info", "", "The sidecar's version."), 1, LABELS("version", SIDELIGHT_VERSION));
    metrics_add(metrics, GAUGE("config_valid", "", "Whether the settings were accepted."), settings_are_valid, NULL);
    metrics_add(metrics, GAUGE("history_usage", "1", "The share of history.memory that is in use."),
                history_usage(context->history), NULL);
    metrics_add(metrics, OVERHEAD, in_seconds(clock_process_cpu()), LABELS("side", "sidecar"));
    if (context->disk) {
        DiskCounts counts = disk_writer_counts(context->disk->writer);
        const Metric *windows = COUNTER("history_disk_windows", "{window}", "Windows that were meant for history.dir.");
        metrics_add(metrics, windows, (double)counts.written, LABELS("outcome", "written"));
        metrics_add(metrics, windows, (double)counts.dropped, LABELS("outcome", "dropped"));
        metrics_add(metrics, GAUGE("history_disk_usage", "By", "What is in use of history.disk."),
                    (double)counts.used_bytes, NULL);
    }
    pusher_measure(context->pusher, metrics);
}

void self_metrics_add_targets(Metrics *metrics, const SessionContext *context, const GPtrArray *targets)
{
    /* A pid that has come back would give two series one name, so only its newest JVM is shown. */
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    for (guint i = targets->len; i-- > 0;) {
        g_auto(TargetStatus) status = target_status(targets->pdata[i]);
        if (!status.is_stored && g_hash_table_add(pids, GINT_TO_POINTER(status.resource->pid)))
            measure_target(metrics, &status, context);
    }
}
