#include "metrics/jvm_metrics.h"

#include "base/clock.h"
#include "base/text.h"
#include "hotspot/names.h"
#include "hotspot/perf_data.h"
#include "metrics/container_metrics.h"

#include <string.h>
#include <unistd.h>

#define PREFIX "sidelight."
enum { STAT_RESIDENT_PAGES = 24 };

typedef struct {
    Metrics *metrics;
    bool prefixed;
    uint8_t *counters;
    size_t bytes;
    double ticks_a_second;
} Reading;

/* A counter that this JVM lacks is NaN, and so is every sum of it. Such a metric is left out. */
G_GNUC_PRINTF(2, 3) static double counter(const Reading *reading, const char *format, ...)
{
    char name[80];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);
    size_t bytes = 0;
    const uint8_t *found = perf_data_find(reading->counters, reading->bytes, name, &bytes);
    int64_t value;
    if (!found || bytes < sizeof value)
        return NOT_KNOWN;
    memcpy(&value, found, sizeof value);
    return (double)value;
}

static Metric named(const Reading *reading, const Metric *metric)
{
    Metric own = *metric;
    own.name += reading->prefixed ? 0 : strlen(PREFIX);
    return own;
}

static void add(const Reading *reading, const Metric *metric, double value, const char *const *labels)
{
    Metric own = named(reading, metric);
    metrics_add(reading->metrics, &own, value, labels);
}

typedef struct {
    double used, committed, limit;
} MemoryPool;

static void add_pool(const Reading *reading, const char *type, const char *name, MemoryPool pool)
{
    const char *const *labels = LABELS("jvm.memory.type", type, "jvm.memory.pool.name", name);
    if (!(pool.committed > 0))
        return;
    add(reading, LEVEL("jvm.memory.used", "By", "Memory in use."), pool.used, labels);
    add(reading, LEVEL("jvm.memory.committed", "By", "Memory that the JVM has taken from the system."), pool.committed,
        labels);
    add(reading, LEVEL("jvm.memory.limit", "By", "The most that a pool can grow to."),
        pool.limit > 0 ? pool.limit : NOT_KNOWN, labels);
}

static MemoryPool read_pool(const Reading *reading, const char *name)
{
    return (MemoryPool){ counter(reading, "sun.gc.%s.used", name), counter(reading, "sun.gc.%s.capacity", name),
                         counter(reading, "sun.gc.%s.maxCapacity", name) };
}

static void measure_memory(const Reading *reading, double heap_limit)
{
    MemoryPool eden = read_pool(reading, "generation.0.space.0"), old = read_pool(reading, "generation.1.space.0");
    MemoryPool from = read_pool(reading, "generation.0.space.1"), to = read_pool(reading, "generation.0.space.2");
    MemoryPool survivor = { from.used + to.used, from.committed + to.committed, from.limit + to.limit };
    /* Where generations share the heap, only one shows its limit, so that the limits add up to the heap's. */
    if (old.limit >= heap_limit)
        eden.limit = survivor.limit = 0;
    add_pool(reading, "heap", "eden", eden);
    add_pool(reading, "heap", "survivor", survivor);
    add_pool(reading, "heap", "old", old);
    /* This counter of metaspace gives what is reserved, which is no limit. */
    MemoryPool metaspace = read_pool(reading, "metaspace");
    metaspace.limit = 0;
    add_pool(reading, "non_heap", "metaspace", metaspace);
    add_pool(reading, "non_heap", "compressed_class_space", read_pool(reading, "compressedclassspace"));
}

/* The pauses that the agent has not seen, as those before the attach, are only in the last bucket. */
static void fill_buckets(Histogram *pauses, const _Atomic uint64_t seen[PAUSE_BOUND_COUNT], uint64_t count)
{
    static const double bounds[PAUSE_BOUND_COUNT] = { PAUSE_BOUNDS };
    pauses->bounds = bounds;
    pauses->bound_count = PAUSE_BOUND_COUNT;
    for (int i = 0; i < PAUSE_BOUND_COUNT; i++)
        count -= pauses->counts[i] = MIN(seen[i], count);
    pauses->counts[PAUSE_BOUND_COUNT] = count;
}

static void measure_collectors(const Reading *reading, const AgentTotals *totals)
{
    for (int i = 0; i < COLLECTOR_LIMIT; i++) {
        g_autofree char *key = g_strdup_printf("sun.gc.collector.%d.name", i);
        size_t bytes = 0;
        const char *text = (const char *)perf_data_find(reading->counters, reading->bytes, key, &bytes);
        g_autofree char *name = text ? text_from_java(text, strnlen(text, MIN(bytes, 100))) : NULL;
        Metric metric = named(reading, HISTOGRAM("jvm.gc.duration", "s", "Garbage collection pauses."));
        double count = counter(reading, "sun.gc.collector.%d.invocations", i);
        Histogram pauses = { .sum = counter(reading, "sun.gc.collector.%d.time", i) / reading->ticks_a_second };
        if (name && count >= 0 && pauses.sum >= 0) {
            fill_buckets(&pauses, totals->pauses[i], (uint64_t)count);
            metrics_add_histogram(reading->metrics, &metric, &pauses, LABELS("jvm.gc.name", name));
        }
    }
}

static void measure_exceptions(const Reading *reading, const AgentTotals *totals)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (uint64_t i = 0; i <= MIN(totals->exception_classes, EXCEPTION_CLASS_LIMIT); i++) {
        const ExceptionCount *own = &totals->exceptions[i];
        char *name = i ? class_name_from_signature(own->signature, strnlen(own->signature, sizeof own->signature))
                       : g_strdup(frame_mark(MARK_OTHER)->name);
        if (g_hash_table_add(names, name) && own->count > 0)
            add(reading, COUNTER("jvm.exceptions", "{exception}", "Exceptions made while they were being sampled."),
                (double)own->count, LABELS("exception.type", name));
    }
}

static void measure_runtime(const Reading *reading)
{
    double daemons = counter(reading, "java.threads.daemon"), second = reading->ticks_a_second;
    const Metric *threads = LEVEL("jvm.thread.count", "{thread}", "Live platform threads.");
    add(reading, threads, daemons, LABELS("jvm.thread.daemon", "true"));
    add(reading, threads, counter(reading, "java.threads.live") - daemons, LABELS("jvm.thread.daemon", "false"));
    double loaded = counter(reading, "java.cls.loadedClasses") + counter(reading, "java.cls.sharedLoadedClasses");
    double unloaded = counter(reading, "java.cls.unloadedClasses") + counter(reading, "java.cls.sharedUnloadedClasses");
    add(reading, COUNTER("jvm.class.loaded", "{class}", "Classes loaded."), loaded, NULL);
    add(reading, COUNTER("jvm.class.unloaded", "{class}", "Classes unloaded."), unloaded, NULL);
    add(reading, LEVEL("jvm.class.count", "{class}", "Classes that are loaded now."), loaded - unloaded, NULL);
    add(reading, COUNTER("jvm.jit.compilations", "{compilation}", "Methods compiled."),
        counter(reading, "sun.ci.totalCompiles"), NULL);
    add(reading, COUNTER("jvm.jit.time", "s", "Time spent compiling."), counter(reading, "java.ci.totalTime") / second,
        NULL);
    add(reading, COUNTER("jvm.safepoints", "{safepoint}", "Safepoints."), counter(reading, "sun.rt.safepoints"), NULL);
    add(reading, COUNTER("jvm.safepoint.time", "s", "Time spent in safepoints."),
        counter(reading, "sun.rt.safepointTime") / second, NULL);
    add(reading, COUNTER("jvm.safepoint.sync_time", "s", "Time spent getting to safepoints."),
        counter(reading, "sun.rt.safepointSyncTime") / second, NULL);
}

static void measure_process(const Reading *reading, int proc)
{
    g_auto(GStrv) fields = process_read_stat(proc);
    if (!fields || g_strv_length(fields) <= STAT_RESIDENT_PAGES)
        return;
    add(reading, COUNTER("jvm.cpu.time", "s", "CPU time of the process."), in_seconds(process_cpu_time(fields)), NULL);
    add(reading, LEVEL("jvm.memory.rss", "By", "Resident memory of the process."),
        g_ascii_strtod(fields[STAT_RESIDENT_PAGES], NULL) * (double)sysconf(_SC_PAGESIZE), NULL);
}

void jvm_metrics_measure(const JvmView *view, const TargetProgress *progress, Metrics *metrics, bool prefixed)
{
    /* These first, so that the JVM has counted every pause that they have. */
    g_autofree AgentTotals *totals = g_new0(AgentTotals, 1);
    bool has_totals = pread(view->memory, totals, sizeof *totals, (off_t)view->agent_totals) == sizeof *totals;
    g_autofree uint8_t *counters = g_malloc(view->counters_bytes + 1);
    ssize_t bytes = pread(view->memory, counters, view->counters_bytes, (off_t)view->counters);
    Reading reading = { metrics, prefixed, counters, (size_t)MAX(bytes, 0), 0 };
    reading.ticks_a_second = counter(&reading, "sun.os.hrt.frequency");
    measure_memory(&reading, view->heap_limit);
    if (has_totals) {
        measure_collectors(&reading, totals);
        measure_exceptions(&reading, totals);
    }
    measure_runtime(&reading);
    add(&reading, LEVEL("jvm.virtual_threads", "{thread}", "Live virtual threads."),
        progress->virtual_threads < 0 ? NOT_KNOWN : (double)progress->virtual_threads, NULL);
    add(&reading, LEVEL("jvm.deadlocked_threads", "{thread}", "Threads that wait for each other's locks in a circle."),
        events_hold(progress->on, EVENT_HOLDERS) ? (double)progress->deadlocked_threads : NOT_KNOWN, NULL);
    measure_process(&reading, view->proc);
    container_measure(view->proc, view->root, metrics);
}
