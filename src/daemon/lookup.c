#include "daemon/lookup.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

#include <string.h>

/* If a JVM's thread is held up for longer, the answer lacks the newest samples, and says what it covers. */
#define CATCH_UP_TIMEOUT (800 * MILLISECOND)
#define THREAD_DUMP_TIMEOUT (3 * SECOND)

struct QueryResult {
    const Daemon *daemon;
    const Query *query;
    Cancellation cancellation;
    GPtrArray *targets; /* each has a recording */
    GPtrArray *windows, *base_windows;
};

Target *query_find_target(Registry *registry, const char *name, GError **error)
{
    g_autoptr(GPtrArray) targets = registry_targets(registry);
    Target *by_pid = NULL;
    int with_pid = 0;
    for (guint i = 0; i < targets->len; i++) {
        g_auto(TargetStatus) status = target_status(targets->pdata[i]);
        g_autofree char *pid = g_strdup_printf("%d", status.resource->pid);
        if (strcmp(status.resource->id, name) == 0)
            return target_hold(targets->pdata[i]);
        if (strcmp(pid, name) == 0) {
            by_pid = targets->pdata[i];
            with_pid++;
        }
    }
    if (with_pid == 1)
        return target_hold(by_pid);
    if (with_pid > 1)
        fail_with_code(error, QUERY_ERROR, QUERY_BAD,
                       "%d JVMs have had pid %s; name one by its id from /api/v1/targets", with_pid, name);
    else
        fail_with_code(error, QUERY_ERROR, QUERY_NOT_FOUND, "there is no target \"%s\"; /api/v1/targets lists them",
                       name);
    return NULL;
}

static bool fail_for_lack_of_jvms(const Query *query, const GPtrArray *candidates, GError **error)
{
    g_autoptr(GString) reasons = g_string_new(NULL);
    for (guint i = candidates->len > 5 ? candidates->len - 5 : 0; i < candidates->len; i++) {
        g_auto(TargetStatus) status = target_status(candidates->pdata[i]);
        g_string_append_printf(reasons, "; JVM %d is %s%s%s", status.resource->pid, target_state_name(status.state),
                               status.recording && status.state == TARGET_EXITED ? ", and from=-1h gives its profile"
                               : *status.message                                 ? ": "
                                                                                 : "",
                               status.state == TARGET_EXITED ? "" : status.message);
    }
    return fail_with_code(error, QUERY_ERROR, QUERY_NO_JVM, "%s%s",
                          query->target ? "that JVM is not attached" : "no JVM is attached",
                          reasons->len ? reasons->str : "; start one, or check the pid and match settings");
}

static bool choose_targets(Registry *registry, const Query *query, GPtrArray *chosen, GError **error)
{
    g_autoptr(GPtrArray) candidates = query->target ? target_list_create() : registry_targets(registry);
    if (query->target) {
        Target *named = query_find_target(registry, query->target, error);
        if (!named)
            return false;
        g_ptr_array_add(candidates, named);
    }
    bool of_the_past = query->range.given || (query->target && query->duration == 0);
    for (guint i = 0; i < candidates->len; i++) {
        g_auto(TargetStatus) status = target_status(candidates->pdata[i]);
        if (status.recording && (of_the_past || status.state != TARGET_EXITED))
            g_ptr_array_add(chosen, target_hold(candidates->pdata[i]));
    }
    return chosen->len > 0 || fail_for_lack_of_jvms(query, candidates, error);
}

Target *query_find_one_target(Registry *registry, const char *name, GError **error)
{
    if (name)
        return query_find_target(registry, name, error);
    g_autoptr(GPtrArray) targets = target_list_create();
    if (!choose_targets(registry, &(Query){ 0 }, targets, error))
        return NULL;
    if (targets->len > 1)
        fail_with_code(error, QUERY_ERROR, QUERY_BAD,
                       "%u JVMs are attached; name one with target, from /api/v1/targets", targets->len);
    return targets->len == 1 ? target_hold(targets->pdata[0]) : NULL;
}

Target *query_find_one_or_last_target(Registry *registry, const char *name, GError **error)
{
    g_autoptr(GPtrArray) targets = registry_targets(registry);
    Target *last = NULL;
    int64_t exited_at = INT64_MIN;
    for (guint i = 0; i < targets->len && !name; i++) {
        g_auto(TargetStatus) status = target_status(targets->pdata[i]);
        if (status.recording && status.state != TARGET_EXITED)
            return query_find_one_target(registry, name, error);
        if (status.recording && status.exited_at > exited_at) {
            last = targets->pdata[i];
            exited_at = status.exited_at;
        }
    }
    return last ? target_hold(last) : query_find_one_target(registry, name, error);
}

void query_catch_up(Target *target, Cancellation cancellation)
{
    /* Records are read by whole milliseconds, and those of this one are wanted too. */
    g_autoptr(JvmCommand) command =
        target_send(target, COMMAND_CATCH_UP, whole_milliseconds(clock_now()) + MILLISECOND, CATCH_UP_TIMEOUT);
    jvm_command_await(command, cancellation);
}

static Recording *recording_of(const QueryResult *result, guint index)
{
    g_auto(TargetStatus) status = target_status(result->targets->pdata[index]);
    return status.recording;
}

static bool fail_as_not_sampling(const QueryResult *result, GError **error)
{
    g_auto(TargetStatus) status = target_status(result->targets->pdata[0]);
    return query_fail_as_not_sampling(&status, error);
}

static void release_command(void *command)
{
    jvm_command_release(command);
}

/* All JVMs are asked at once, and then awaited. */
static bool ask_all(const QueryResult *result, CommandKind kind, int64_t time, GError **error)
{
    bool dumps = kind == COMMAND_DUMP_THREADS;
    g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func(release_command);
    for (guint i = 0; i < result->targets->len; i++)
        g_ptr_array_add(commands, target_send(result->targets->pdata[i], kind, time,
                                              dumps ? THREAD_DUMP_TIMEOUT : CATCH_UP_TIMEOUT));
    for (guint i = 0; i < commands->len; i++) {
        if (!jvm_command_await(commands->pdata[i], result->cancellation))
            return fail_with_code(error, QUERY_ERROR, QUERY_ABANDONED, "the request was abandoned");
        if (dumps && !jvm_command_is_complete(commands->pdata[i]))
            return fail_with_code(error, QUERY_ERROR, QUERY_NO_JVM,
                                  "JVM %d does not list its threads; it may be stopped",
                                  ((const Target *)result->targets->pdata[i])->process.pid);
    }
    return true;
}

static bool has_threads(const Query *query)
{
    return events_hold(profile_type_events(query->type), EVENT_THREADS);
}

static bool dump_threads(const QueryResult *result, GError **error)
{
    return !has_threads(result->query) || ask_all(result, COMMAND_DUMP_THREADS, clock_now(), error);
}

static bool await_future(QueryResult *result, GError **error)
{
    const Query *query = result->query;
    int64_t start = whole_milliseconds(clock_now()) + MILLISECOND, end = start;
    g_autoptr(GPtrArray) opened = g_ptr_array_new();
    for (guint i = 0; i < result->targets->len; i++) {
        /* A recording runs a moment before its JVM is profiling, and until then commands complete at once. */
        g_auto(TargetStatus) status = target_status(result->targets->pdata[i]);
        RequestedRates requested = { .events = profile_type_events(query->type) };
        OpenWindow *open =
            status.state == TARGET_PROFILING
                ? recording_open_reader_window(status.recording, &requested, start, start + query->duration)
                : NULL;
        g_ptr_array_add(opened, open);
        end = open ? MAX(end, open->end) : end;
    }
    bool wanted = ask_all(result, COMMAND_CATCH_UP, end, error) && dump_threads(result, error);
    for (guint i = 0; i < opened->len; i++)
        if (opened->pdata[i])
            g_ptr_array_add(result->windows, recording_close_reader_window(recording_of(result, i), opened->pdata[i]));
    return wanted && (result->windows->len > 0 || fail_as_not_sampling(result, error));
}

static bool await_samples(QueryResult *result, GError **error)
{
    const Query *query = result->query;
    if (query->collection) {
        Target *target = collections_read(result->daemon->collections, query->collection, NULL, error);
        if (target)
            g_ptr_array_add(result->targets, target);
        return target && ask_all(result, COMMAND_CATCH_UP, whole_milliseconds(clock_now()), error);
    }
    if (!choose_targets(result->daemon->registry, query, result->targets, error))
        return false;
    bool awaited =
        query->duration > 0 ? await_future(result, error) : query->range.given || dump_threads(result, error);
    int64_t latest =
        MAX(query->range.given ? query->range.to : INT64_MIN, query->base.given ? query->base.to : INT64_MIN);
    return awaited &&
           (latest <= clock_now() - HOUR || ask_all(result, COMMAND_CATCH_UP, whole_milliseconds(clock_now()), error));
}

QueryResult *query_find(const Daemon *daemon, const Query *query, Cancellation cancellation, GError **error)
{
    g_autoptr(QueryResult) result = g_new0(QueryResult, 1);
    *result =
        (QueryResult){ daemon, query, cancellation, target_list_create(), window_list_create(), window_list_create() };
    if ((request_filter_is_given(&query->requests) || query->options.filters[LABEL_ENDPOINT]) &&
        !query_check_requests(&query->requests, daemon->context.settings, error))
        return NULL;
    return await_samples(result, error) ? g_steal_pointer(&result) : NULL;
}

static bool has_window(const GPtrArray *windows, const Window *wanted)
{
    for (guint i = 0; i < windows->len; i++) {
        const Window *window = windows->pdata[i];
        if (resources_are_same(window->resource, wanted->resource) && window->end > wanted->start)
            return true;
    }
    return false;
}

static GPtrArray *list_all_windows(const QueryResult *result)
{
    /* Open windows first: one that closes meanwhile is then found twice, rather than not at all. */
    g_autoptr(GPtrArray) open = window_list_create();
    for (guint i = 0; i < result->targets->len; i++) {
        Window *window = recording_copy_open_window(recording_of(result, i));
        if (window)
            g_ptr_array_add(open, window);
    }
    History *history = result->daemon->context.history;
    GPtrArray *all = result->query->type->columns[result->query->column].events == EVENT_BIT(EVENT_LIVE)
                         ? history_select_old_heaps(history, INT64_MIN, INT64_MAX)
                         : window_list_create();
    g_ptr_array_extend_and_steal(all, history_select(history, INT64_MIN, INT64_MAX));
    for (guint i = 0; i < open->len; i++)
        if (!has_window(all, open->pdata[i]))
            g_ptr_array_add(all, window_hold(open->pdata[i]));
    return all;
}

static bool find_past(const QueryResult *result, Period period, GPtrArray *windows, GError **error)
{
    g_autoptr(GPtrArray) all = list_all_windows(result);
    g_auto(TargetStatus) first = target_status(result->targets->pdata[0]);
    int64_t oldest = clock_now();
    for (guint i = 0; i < all->len; i++) {
        Window *window = all->pdata[i];
        if (result->query->target && !resources_are_same(first.resource, window->resource))
            continue;
        oldest = MIN(oldest, window->start);
        query_select(result->query, period, window, windows);
    }
    g_autofree char *oldest_text = text_from_unix_time(clock_to_unix(oldest));
    return windows->len > 0 ||
           fail_with_code(error, QUERY_ERROR, QUERY_NOT_FOUND,
                          "no window overlaps that range; the oldest that is kept starts at %s", oldest_text);
}

static bool find_present(QueryResult *result, GError **error)
{
    for (guint i = 0; i < result->targets->len; i++) {
        g_auto(TargetStatus) status = target_status(result->targets->pdata[i]);
        if (!has_threads(result->query) || status.state == TARGET_PROFILING || status.state == TARGET_EXITED)
            g_ptr_array_add(result->windows, recording_copy_totals(status.recording));
    }
    return result->windows->len > 0 || fail_as_not_sampling(result, error);
}

static bool find_windows(QueryResult *result, GError **error)
{
    const Query *query = result->query;
    if (query->collection) {
        g_autoptr(Target) target =
            collections_read(result->daemon->collections, query->collection, result->windows, error);
        return target != NULL;
    }
    if (query->range.given)
        return find_past(result, query->range, result->windows, error);
    return query->duration > 0 || find_present(result, error);
}

const GPtrArray *query_result_gather_windows(QueryResult *result, GError **error)
{
    if (!find_windows(result, error))
        return NULL;
    if (result->query->base.given && !find_past(result, result->query->base, result->base_windows, error)) {
        g_prefix_error(error, "base_from and base_to: ");
        return NULL;
    }
    return result->windows;
}

Profile *query_result_build_profile(QueryResult *result, Allowance *allowance, GError **error)
{
    Profile *profile = query_result_gather_windows(result, error)
                           ? query_build_profile(result->query, result->windows, result->base_windows, allowance, error)
                           : NULL;
    if (profile)
        query_explain(profile, result->targets,
                      result->query->collection ? ~(EventSet)0 : result->daemon->context.plan.chosen);
    if (profile && result->query->is_for_people)
        query_explain_spans(profile, result->targets, result->daemon->context.settings);
    return profile;
}

void query_result_destroy(QueryResult *result)
{
    g_ptr_array_unref(result->targets);
    g_ptr_array_unref(result->windows);
    g_ptr_array_unref(result->base_windows);
    g_free(result);
}
