#include "exporters/push/pusher.h"

#include "base/clock.h"
#include "base/gzip.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/pacing.h"
#include "exporters/push/sender.h"
#include "exporters/push/window_requests.h"

#include <curl/curl.h>
#include <pthread.h>

enum { UNENCODED_LIMIT = 512, RESOURCE_LIMIT = 256 };

typedef struct {
    Window *window;
    Metrics *metrics; /* with neither, it is the last */
} EncoderJob;

typedef struct {
    Pusher *pusher;
    Destination *destination;
    GThread *thread;
} SenderThread;

struct Pusher {
    const GArray *own_attributes;
    Outbox *outbox;
    SenderThread senders[QUEUE_COUNT];
    GAsyncQueue *jobs;
    GThread *encoder;
    GHashTable *series;                        /* a PushedSeries for each JVM, by its id */
    _Atomic clockid_t clocks[QUEUE_COUNT + 1]; /* of the senders and the encoder, or 0 */
    int64_t started;
    bool pyroscope_takes_traces;

    GMutex mutex;
    GCond thread_ended;
    int running_threads; /* under the mutex */
};

static void destroy_series(void *series)
{
    pushed_series_destroy(series);
}

static PushedSeries *series_of(Pusher *pusher, const Resource *resource)
{
    PushedSeries *series = g_hash_table_lookup(pusher->series, resource->id);
    if (series)
        return series;
    if (g_hash_table_size(pusher->series) >= RESOURCE_LIMIT)
        g_hash_table_remove_all(pusher->series);
    series = pushed_series_create();
    g_hash_table_insert(pusher->series, g_strdup(resource->id), series);
    return series;
}

static bool takes_windows(const Pusher *pusher, ExportQueue queue)
{
    return queue != QUEUE_OTLP_METRICS && pusher->senders[queue].destination;
}

static void encode_window(Pusher *pusher, Window *window)
{
    for (ExportQueue queue = 0; queue < QUEUE_COUNT; queue++) {
        /* Before 2.1, Pyroscope makes a series of each trace id. */
        ShownIds ids = queue != QUEUE_PYROSCOPE || pusher->pyroscope_takes_traces ? IDS_ALL : IDS_SPAN;
        for (const ProfileType *type = profile_types(); takes_windows(pusher, queue) && type->name; type++)
            window_requests_add(pusher->outbox, queue, window, type, series_of(pusher, window->resource), ids);
    }
}

static clockid_t own_clock(void)
{
    clockid_t clock = 0;
    pthread_getcpuclockid(pthread_self(), &clock);
    return clock;
}

int64_t pusher_cpu_time(Pusher *pusher)
{
    int64_t total = 0;
    struct timespec used;
    for (size_t i = 0; i < G_N_ELEMENTS(pusher->clocks); i++)
        if (pusher->clocks[i] && clock_gettime(pusher->clocks[i], &used) == 0)
            total += used.tv_sec * SECOND + used.tv_nsec;
    return total;
}

static GThread *start_thread(Pusher *pusher, const char *name, GThreadFunc run, void *context)
{
    LOCK_SCOPE(&pusher->mutex);
    pusher->running_threads++;
    return g_thread_new(name, run, context);
}

static void note_thread_end(Pusher *pusher)
{
    LOCK_SCOPE(&pusher->mutex);
    pusher->running_threads--;
    g_cond_signal(&pusher->thread_ended);
}

/* Returns whether all have ended. */
static bool wait_for_threads(Pusher *pusher, int64_t deadline)
{
    LOCK_SCOPE(&pusher->mutex);
    while (pusher->running_threads > 0 &&
           g_cond_wait_until(&pusher->thread_ended, &pusher->mutex, deadline / MICROSECOND))
        continue;
    return pusher->running_threads == 0;
}

/* The shutdown is a job too. */
static bool has_no_other_job(void *context)
{
    return g_async_queue_length(((Pusher *)context)->jobs) == 0;
}

static void *run_encoder(void *context)
{
    Pusher *pusher = context;
    pusher->clocks[QUEUE_COUNT] = own_clock();
    pacing_start(has_no_other_job, pusher);
    for (bool last = false; !last;) {
        g_autofree EncoderJob *job = g_async_queue_pop(pusher->jobs);
        g_autoptr(Window) window = job->window;
        g_autoptr(Metrics) metrics = job->metrics;
        last = !window && !metrics;
        if (window)
            encode_window(pusher, window);
        if (metrics) {
            g_autoptr(GBytes) plain = otlp_metrics_encode(metrics, pusher->own_attributes, pusher->started);
            g_autoptr(GBytes) body = gzip_compress(plain);
            outbox_add(pusher->outbox, QUEUE_OTLP_METRICS, body);
        }
    }
    outbox_close(pusher->outbox);
    note_thread_end(pusher);
    return NULL;
}

static void *run_sender(void *context)
{
    SenderThread *sender = context;
    sender->pusher->clocks[sender->destination->queue] = own_clock();
    sender_run(sender->destination, sender->pusher->outbox);
    note_thread_end(sender->pusher);
    return NULL;
}

bool pusher_check(const Settings *settings, GError **error)
{
    bool fine = true;
    for (ExportQueue queue = 0; queue < QUEUE_COUNT && fine; queue++) {
        Destination *destination = destination_create(settings, queue);
        g_autoptr(GArray) headers = destination ? destination_headers(destination, error) : NULL;
        fine = !destination || headers;
        destination_destroy(destination);
    }
    return fine;
}

Pusher *pusher_create(const Settings *settings, const GArray *own_attributes, GError **error)
{
    Outbox *outbox = outbox_create(settings, error);
    if (!outbox)
        return NULL;
    Pusher *pusher = g_new0(Pusher, 1);
    *pusher = (Pusher){ own_attributes,
                        outbox,
                        .jobs = g_async_queue_new(),
                        .started = clock_now(),
                        .pyroscope_takes_traces = settings->pyroscope_trace_ids,
                        .series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, destroy_series) };
    g_mutex_init(&pusher->mutex);
    g_cond_init(&pusher->thread_ended);
    for (ExportQueue index = 0; index < QUEUE_COUNT; index++) {
        SenderThread *sender = &pusher->senders[index];
        *sender = (SenderThread){ pusher, destination_create(settings, index), NULL };
        if (!sender->destination)
            continue;
        if (!pusher->encoder) {
            curl_global_init(CURL_GLOBAL_DEFAULT);
            pusher->encoder = start_thread(pusher, "encoder", run_encoder, pusher);
        }
        log_write(LOG_INFO, "pushing %s to %s (%s)", export_queue_signal(index), sender->destination->shown_url,
                  export_queue_backend(index));
        sender->thread = start_thread(pusher, "sender", run_sender, sender);
    }
    return pusher;
}

static void add_job(Pusher *pusher, EncoderJob job)
{
    g_async_queue_push(pusher->jobs, g_memdup2(&job, sizeof job));
}

/* Only a disk that hangs lets the encoder fall behind. */
static bool is_behind(Pusher *pusher)
{
    return g_async_queue_length(pusher->jobs) >= UNENCODED_LIMIT;
}

void pusher_add_window(Pusher *pusher, Window *window)
{
    bool wanted = false, behind = is_behind(pusher);
    for (ExportQueue queue = 0; queue < QUEUE_COUNT; queue++) {
        wanted = wanted || takes_windows(pusher, queue);
        if (behind && takes_windows(pusher, queue))
            outbox_count_drop(pusher->outbox, queue);
    }
    if (wanted && !behind)
        add_job(pusher, (EncoderJob){ .window = window_hold(window) });
}

bool pusher_wants_metrics(const Pusher *pusher)
{
    return pusher->senders[QUEUE_OTLP_METRICS].destination != NULL;
}

void pusher_add_metrics(Pusher *pusher, Metrics *metrics)
{
    if (is_behind(pusher)) {
        outbox_count_drop(pusher->outbox, QUEUE_OTLP_METRICS);
        metrics_destroy(metrics);
    } else {
        add_job(pusher, (EncoderJob){ .metrics = metrics });
    }
}

void pusher_measure(Pusher *pusher, Metrics *metrics)
{
    static const char *const outcomes[OUTCOME_COUNT] = { "sent", "rejected", "dropped", "expired" };
    for (ExportQueue queue = 0; queue < QUEUE_COUNT; queue++) {
        if (!pusher->senders[queue].destination)
            continue;
        QueueCounts counts = outbox_counts(pusher->outbox, queue);
        const char *const *labels =
            LABELS("backend", export_queue_backend(queue), "signal", export_queue_signal(queue));
        for (ExportOutcome outcome = 0; outcome < OUTCOME_COUNT; outcome++)
            metrics_add(metrics, COUNTER("exports", "{request}", "Requests to a backend, by what became of them."),
                        (double)counts.outcomes[outcome],
                        LABELS("backend", export_queue_backend(queue), "signal", export_queue_signal(queue), "outcome",
                               outcomes[outcome]));
        metrics_add(metrics, COUNTER("export_retries", "{attempt}", "Attempts that failed in a way that is retried."),
                    (double)counts.retries, labels);
        metrics_add(metrics, GAUGE("export_queue", "By", "What waits for a backend, in memory and in the spool."),
                    (double)counts.waiting_bytes, labels);
        metrics_add(metrics,
                    GAUGE("export_last_success_timestamp", "s", "When a backend last accepted a request, or 0."),
                    counts.last_success ? in_seconds(clock_to_unix(counts.last_success)) : 0, labels);
    }
}

bool pusher_finish(Pusher *pusher, int64_t deadline)
{
    if (pusher->encoder)
        add_job(pusher, (EncoderJob){ 0 });
    if (!wait_for_threads(pusher, deadline)) {
        log_write(LOG_WARN, "a backend has not taken everything within shutdown-timeout; %s",
                  outbox_is_all_on_disk(pusher->outbox)
                      ? "the rest stays in the spool"
                      : "what waits in memory is lost, which a spool.dir with room prevents");
        return false;
    }
    if (pusher->encoder)
        g_thread_join(pusher->encoder);
    for (ExportQueue queue = 0; queue < QUEUE_COUNT; queue++) {
        if (pusher->senders[queue].thread)
            g_thread_join(pusher->senders[queue].thread);
        destination_destroy(pusher->senders[queue].destination);
    }
    outbox_destroy(pusher->outbox);
    g_async_queue_unref(pusher->jobs);
    g_hash_table_unref(pusher->series);
    g_cond_clear(&pusher->thread_ended);
    g_mutex_clear(&pusher->mutex);
    g_free(pusher);
    return true;
}
