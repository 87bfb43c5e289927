/* collect and the actions that share its options. Each works through a collection in the JVM's sidecar. */
#include "base/attributes.h"
#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/http_status.h"
#include "cli/alarm.h"
#include "cli/background.h"
#include "cli/collect_options.h"
#include "cli/commands.h"
#include "cli/lacking_options.h"
#include "cli/output.h"
#include "cli/target_name.h"
#include "cli/waiting.h"
#include "config/events.h"
#include "daemon/collections.h"
#include "query/parameters.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define DEFAULT_DURATION MINUTE
#define SAMPLING_OPTIONS "interval", "threshold", "framebuf", "budget"

typedef struct {
    const Options *options;
    const CollectOptions *wanted;
    const char *target;
    int64_t duration;
    Alarm loop, timeout;
    JvmClient *client;
    char *name, *path; /* of the collection */
    GArray *period;    /* parameters that choose what is reported */
} CollectJob;

typedef bool Action(CollectJob *job, GError **error);

/* The collection that `start` makes has a fixed name, so that later commands find it. */
static bool open_client(CollectJob *job, bool samples, bool shared, GError **error)
{
    ClientNeeds needs = { samples, job->wanted->flags, !shared && parameters_get(job->options->report, "version") };
    job->client = jvm_client_open(job->target, job->options, needs, error);
    if (!job->client)
        return false;
    job->name = shared ? g_strconcat("start-", job->client->id, NULL) : g_strdup_printf("collect-%08x", g_random_int());
    job->path = g_strconcat("/api/v1/collections/", job->name, NULL);
    if (samples && !job->client->is_new &&
        (options_get(job->options, "framebuf") || options_get(job->options, "budget")))
        command_warn("-b and --budget are left out: the sidecar at %s has its own settings",
                     remote_url(job->client->remote));
    return true;
}

static json_t *change(const CollectJob *job, const char *action, const GArray *request, GError **error)
{
    g_autofree char *path = g_strconcat(job->path, "/", action, NULL);
    g_autoptr(GArray) parameters = jvm_client_parameters(job->client, request);
    return remote_call_json(job->client->remote, "POST", path, parameters, error);
}

static void delete_collection(const CollectJob *job)
{
    json_decref(remote_call_json(job->client->remote, "DELETE", job->path, NULL, NULL));
}

static void warn_of_probe_notes(const CollectJob *job)
{
    g_autofree char *path = g_strconcat("/api/v1/probes/" PROBES_PREFIX, job->name, NULL);
    json_auto_t *probes = remote_call_json(job->client->remote, "GET", path, NULL, NULL);
    command_warn_of_notes(probes);
}

/* Fails if none of the events can be sampled, or if any cannot and all must. */
static bool check_events(const CollectJob *job, bool all_must, GError **error)
{
    json_auto_t *status = waiting_for_answer(job->client, job->path, error);
    if (all_must && json_is_true(json_object_get(status, "pending")))
        return fail(error, "the JVM does not say what it can sample; it may be stopped, or in a long pause");
    g_autoptr(GArray) reported = collect_options_reported_events(json_text(status, "events"));
    const char *event;
    const json_t *problem;
    guint unavailable = 0;
    json_object_foreach(json_object_get(status, "problems"), event, problem)
    {
        bool lost = strcmp(json_text(problem, "state"), "unavailable") == 0;
        unavailable += lost;
        if (lost && (all_must || unavailable == reported->len))
            return fail(error, "%s cannot be sampled: %s", event, json_text(problem, "message"));
        if (lost || all_must)
            command_warn("%s: %s", event, json_text(problem, "message"));
    }
    const json_t *note;
    size_t index;
    json_array_foreach(json_object_get(status, "notes"), index, note)
    {
        if (json_is_string(note))
            command_warn("%s", json_string_value(note));
    }
    return status != NULL;
}

static GBytes *fetch_report(const ReportedEvent *event, const GArray *parameters, void *context, GError **error)
{
    const CollectJob *job = context;
    g_autofree char *path = g_strconcat("/debug/pprof/", event->type->name, NULL);
    g_autoptr(GArray) all = attributes_create();
    parameters_add_all(all, job->period);
    parameters_add_all(all, parameters);
    return remote_call(job->client->remote, "GET", path, all, error);
}

static bool write_reports(CollectJob *job, const GArray *reported, GError **error)
{
    return reports_write(job->options, reported, job->client->pid, fetch_report, job, error);
}

static bool write_collection(CollectJob *job, const GArray *reported, GError **error)
{
    attributes_set(job->period, "collection", job->name);
    return write_reports(job, reported, error);
}

/* A sidecar that lets us change nothing still has its history. */
static bool collect_from_history(CollectJob *job, GError **error)
{
    const GArray *request = job->wanted->request;
    if (request->len > 1 || strpbrk(parameters_get(request, "events"), "./"))
        return false;
    g_clear_error(error);
    int64_t start = clock_now();
    waiting_run(job->client, NULL, job->duration);
    g_autofree char *from = g_strdup_printf("-%" PRId64 "ms", (clock_now() - start) / MILLISECOND + 1);
    parameters_add(job->period, "target", job->client->id);
    parameters_add(job->period, "from", from);
    return write_reports(job, job->wanted->reported, error);
}

static bool start_timed(const CollectJob *job, GError **error)
{
    g_autoptr(GArray) request = attributes_create();
    parameters_add_all(request, job->wanted->request);
    waiting_add_seconds(request, job->duration);
    json_auto_t *started = change(job, "start", request, error);
    return started != NULL;
}

static bool collect(CollectJob *job, GError **error)
{
    const GArray *report = job->options->report;
    bool has_range = parameters_get(report, "from") || parameters_get(report, "to");
    bool of_the_past = has_range || target_name_is_history(job->target);
    for (const char *const *name =
             (const char *const[]){ "trace_id", "span_id", "version", "base_version", "base_target", NULL };
         *name; name++)
        of_the_past |= parameters_get(report, *name) != NULL;
    if (!open_client(job, !of_the_past, false, error) || !reports_check_output(job->options, job->client->pid, error))
        return false;
    if (of_the_past) {
        options_warn_of_idle(job->options, OPTION_NAMES("duration", SAMPLING_OPTIONS),
                             "this reads history, and samples nothing");
        if (job->client->id)
            parameters_add(job->period, "target", job->client->id);
        if (!has_range)
            parameters_add(job->period, "from", "0");
        return write_reports(job, job->wanted->reported, error);
    }
    waiting_catch_signals();
    if (!start_timed(job, error))
        return g_error_matches(*error, HTTP_ERROR, HTTP_FORBIDDEN) && collect_from_history(job, error);
    int64_t start = clock_now();
    bool done = check_events(job, false, error);
    if (done) {
        waiting_run(job->client, job->path, MAX(job->duration - (clock_now() - start), 0) + MILLISECOND);
        warn_of_probe_notes(job);
        json_auto_t *stopped = change(job, "stop", NULL, error);
        done = stopped && write_collection(job, job->wanted->reported, error);
    }
    delete_collection(job);
    return done;
}

/* Without events or an interval, it goes on as it was started. */
static GArray *request_to_resume(const CollectJob *job)
{
    json_auto_t *status =
        job->wanted->is_given ? NULL : remote_call_json(job->client->remote, "GET", job->path, NULL, NULL);
    GArray *request = attributes_create();
    GUriParamsIter each;
    g_uri_params_iter_init(&each, json_text(status, "request"), -1, "&", G_URI_PARAMS_NONE);
    for (Attribute pair; g_uri_params_iter_next(&each, &pair.key, &pair.value, NULL);)
        g_array_append_val(request, pair);
    parameters_add_all(request, status ? NULL : job->wanted->request);
    return request;
}

static bool has_file(const CollectJob *job)
{
    g_autofree char *path = output_path(job->options, 0, NULL);
    return path != NULL;
}

/* Each round is sampled, and then written. */
static bool write_rounds(CollectJob *job, const GArray *request, const GArray *reported, int socket, GError **error)
{
    int64_t end = alarm_next(&job->timeout);
    for (unsigned round = 1;; round++) {
        bool is_due = background_wait(job->client, job->path, socket, MIN(alarm_next(&job->loop), end));
        if (!is_due && !has_file(job))
            return true;
        json_auto_t *stopped = change(job, "stop", NULL, error);
        if (!stopped || (has_file(job) && !write_collection(job, reported, error)))
            return false;
        if (!is_due || clock_now() >= end)
            return true;
        output_begin_round(round);
        json_auto_t *started = change(job, "start", request, error);
        if (!started)
            return false;
    }
}

static bool begin(CollectJob *job, const char *action, GError **error)
{
    if (!open_client(job, true, true, error))
        return false;
    g_autoptr(GArray) request =
        strcmp(action, "resume") == 0 ? request_to_resume(job) : g_array_ref(job->wanted->request);
    const char *events = parameters_get(request, "events");
    g_autoptr(GArray) reported = collect_options_reported_events(events ? events : "cpu");
    if (has_file(job) && (!reports_check_options(job->options, reported, error) ||
                          !reports_check_output(job->options, job->client->pid, error)))
        return false;
    bool stays = has_file(job) || job->timeout.is_set;
    auto_fd socket = stays ? background_claim(job->client, error) : -1;
    json_auto_t *started = stays && socket < 0 ? NULL : change(job, action, request, error);
    if (!started)
        return false;
    if (!check_events(job, false, error)) {
        delete_collection(job);
        return false;
    }
    warn_of_probe_notes(job);
    options_warn_of_idle(job->options, OPTION_NAMES("duration"), "this runs until `sidelight stop`, or for --timeout");
    if (!has_file(job) &&
        (job->options->report->len > 0 || options_get(job->options, "output") || options_get(job->options, "total")))
        command_warn("without -f, the options of the report have no effect here; give them to `sidelight stop`");
    printf("Started [%s] profiling\n", json_text(started, "events"));
    if (!stays || !background_enter(error))
        return !stays;
    bool done = write_rounds(job, request, reported, socket, error);
    background_answer(socket, has_file(job), done ? NULL : *error);
    return done;
}

static bool start(CollectJob *job, GError **error)
{
    return begin(job, "start", error);
}

static bool resume(CollectJob *job, GError **error)
{
    return begin(job, "resume", error);
}

/* NULL with no error if nothing has been started. */
static json_t *find_started(CollectJob *job, GError **error)
{
    json_t *status = open_client(job, false, true, error)
                         ? remote_call_json(job->client->remote, "GET", job->path, NULL, error)
                         : NULL;
    if (!status && (job->client ? g_error_matches(*error, HTTP_ERROR, HTTP_NOT_FOUND)
                                : g_error_matches(*error, JVM_CLIENT_ERROR, JVM_CLIENT_NO_SIDECAR)))
        g_clear_error(error);
    return status;
}

static bool report_started(CollectJob *job, bool stops, GError **error)
{
    options_warn_of_idle(job->options,
                         OPTION_NAMES("event", "duration", SAMPLING_OPTIONS, "alloc", "lock", "wall", "nativemem",
                                      "nativelock", "all", "live", "trace", "loop", "timeout"),
                         "`sidelight start` has chosen what is sampled");
    json_auto_t *status = find_started(job, error);
    if (!status)
        return !*error && fail(error, "nothing has been started for that JVM; see `sidelight start`");
    g_autoptr(GArray) reported = collect_options_reported_events(json_text(status, "events"));
    if (!reports_check_options(job->options, reported, error) ||
        !reports_check_output(job->options, job->client->pid, error))
        return false;
    bool has_written = false;
    if (stops && !background_end(job->client, &has_written, error))
        return false;
    if (has_written && !options_get(job->options, "file") && !options_get(job->options, "output"))
        return true;
    json_auto_t *stopped = stops ? change(job, "stop", NULL, error) : NULL;
    return (stopped || !stops) && write_collection(job, reported, error);
}

static bool stop(CollectJob *job, GError **error)
{
    return report_started(job, true, error);
}

static bool dump(CollectJob *job, GError **error)
{
    return report_started(job, false, error);
}

static bool status(CollectJob *job, GError **error)
{
    json_auto_t *started = find_started(job, error);
    double seconds = json_number_value(json_object_get(started, "seconds"));
    if (*error)
        return false;
    if (strcmp(json_text(started, "state"), "running") == 0)
        printf("[%s] profiling is running for %.1f seconds\n", json_text(started, "events"), seconds);
    else if (started)
        printf("Profiler is not active; %.1f seconds of [%s] are kept for resume\n", seconds,
               json_text(started, "events"));
    else
        puts("Profiler is not active");
    if (job->client && job->client->sidecar_url)
        printf("JVM %d has the sidecar at %s\n", job->client->pid, job->client->sidecar_url);
    return true;
}

static bool list(CollectJob *job, GError **error)
{
    Process process = { .directory = -1 };
    if (job->target && !target_name_is_url(job->target) && !target_name_open(job->target, &process, error))
        return false;
    process_close(&process);
    puts("Basic events:\n  itimer");
    for (int perf = 0; perf < 2; perf++) {
        (void)fputs(perf ? "Java method calls:\n  ClassName.methodName\nPerf events:\n" : "", stdout);
        for (const NamedEvent *named = named_events(); named->name; named++)
            if (event_is_perf(named->first) == perf)
                printf("  %s\n", named->name);
    }
    return true;
}

static bool check(CollectJob *job, GError **error)
{
    job->duration = DEFAULT_DURATION; /* longer than the wait for the JVM's answer */
    if (!open_client(job, true, false, error) || !start_timed(job, error))
        return false;
    bool fine = check_events(job, true, error);
    warn_of_probe_notes(job);
    delete_collection(job);
    if (fine)
        puts("OK");
    return fine;
}

static bool parse_alarms(CollectJob *job, GError **error)
{
    if (!alarm_parse(job->options, "loop", &job->loop, error) ||
        !alarm_parse(job->options, "timeout", &job->timeout, error))
        return false;
    const char *file = options_get(job->options, "file");
    if (job->loop.is_set && !has_file(job))
        return fail(error, "--loop needs -f, with %%t or %%n in the name, as in -f profile-%%t.jfr");
    if (job->loop.is_set && !strstr(file, "%t") && !strstr(file, "%n"))
        command_warn("each round of --loop overwrites %s, which has neither %%t nor %%n", file);
    return true;
}

static int run(Action *action, char **arguments)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Options) options = options_parse(arguments, FOR_COLLECT, &error);
    g_autoptr(CollectOptions) wanted = options ? collect_options_parse(options, &error) : NULL;
    g_autoptr(GArray) period = attributes_create();
    CollectJob job = { options, wanted, .duration = DEFAULT_DURATION, .period = period };
    if (options && action == collect && (options_get(options, "loop") || options_get(options, "timeout")))
        action = start;
    if (!wanted || !waiting_parse_duration(options, &job.duration, &error) || !parse_alarms(&job, &error) ||
        (action == collect && !reports_check_options(options, wanted->reported, &error)))
        return command_fail(EXIT_USAGE, error->message);
    if (options->operands->len > 1 || (options->operands->len == 0 && action != list))
        return command_fail_on_operands(options->operands);
    options_warn(options);
    job.target = options->operands->len ? options->operands->pdata[0] : NULL;
    bool done = action(&job, &error);
    g_clear_pointer(&job.client, jvm_client_close);
    g_free(job.name);
    g_free(job.path);
    return command_end(done, &error);
}

int command_collect(char **arguments)
{
    static const struct {
        const char *name;
        Action *run;
    } actions[] = { { "collect", collect }, { "start", start },   { "resume", resume }, { "stop", stop },
                    { "dump", dump },       { "status", status }, { "list", list },     { "check", check } };
    /* The action may stand anywhere among the options. */
    g_autoptr(Options) options = options_parse(arguments, FOR_COLLECT, NULL);
    const char *first = options && options->operands->len > 0 ? options->operands->pdata[0] : options ? "" : *arguments;
    if (lacking_action_advice(first) && (!options || options->operands->len > 1)) {
        command_warn("Sidelight has no action %s: %s", first, lacking_action_advice(first));
        return EXIT_USAGE;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(actions); i++) {
        if (strcmp(first, actions[i].name) != 0)
            continue;
        g_autoptr(GPtrArray) rest = g_ptr_array_new();
        for (; *arguments; arguments++)
            if (*arguments != first)
                g_ptr_array_add(rest, *arguments);
        g_ptr_array_add(rest, NULL);
        return run(actions[i].run, (char **)rest->pdata);
    }
    return run(collect, arguments);
}
