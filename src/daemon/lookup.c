#include "daemon/lookup.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "store/selection.h"

#include <string.h>

/* If a JVM's thread is held up for longer, the answer lacks the newest samples, and says what it covers. */
#define CATCH_UP_TIMEOUT (800 * MILLISECOND)
#define THREAD_DUMP_TIMEOUT (3 * SECOND)

enum { STORED_FRACTION = 2 }; /* of history.memory, for what a query reads from disk */

struct QueryResult {
    const Daemon *daemon;
    const Query *query;
    Cancellation cancellation;
    GPtrArray *targets, *base_targets; /* each has a recording; the second is empty if they are the same */
    GPtrArray *windows, *base_windows;
    guint damaged; /* stored windows */
    char *damage;
};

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
    if (!query_choose_base_targets(result->daemon->registry, query, result->base_targets, error))
        return false;
    if (query->collection) {
        Target *target = collections_read(result->daemon->collections, query->collection, NULL, error);
        if (target)
            g_ptr_array_add(result->targets, target);
        return target && ask_all(result, COMMAND_CATCH_UP, whole_milliseconds(clock_now()), error);
    }
    if (!query_choose_targets(result->daemon->registry, query, result->base_targets, result->targets, error))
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
    *result = (QueryResult){ daemon,
                             query,
                             cancellation,
                             target_list_create(),
                             target_list_create(),
                             window_list_create(),
                             window_list_create() };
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

static GPtrArray *list_all_windows(const QueryResult *result, const GPtrArray *targets)
{
    /* Open windows first: one that closes meanwhile is then found twice, rather than not at all. */
    g_autoptr(GPtrArray) open = window_list_create();
    for (guint i = 0; i < targets->len; i++) {
        g_auto(TargetStatus) status = target_status(targets->pdata[i]);
        Window *window = recording_copy_open_window(status.recording);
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

static GHashTable *list_ids(const GPtrArray *targets)
{
    GHashTable *ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < targets->len; i++) {
        g_auto(TargetStatus) status = target_status(targets->pdata[i]);
        g_hash_table_add(ids, g_strdup(status.resource->id));
    }
    return ids;
}

/* Takes the windows that are in memory. */
static GPtrArray *with_stored(QueryResult *result, Selection *selection, GPtrArray *in_memory)
{
    const SessionContext *sidecar = &result->daemon->context;
    if (!sidecar->disk)
        return in_memory;
    selection->allowed_bytes = (size_t)sidecar->settings->history_memory / STORED_FRACTION;
    GPtrArray *windows = selection_read(selection, sidecar->disk->database, in_memory);
    g_ptr_array_unref(in_memory);
    result->damaged += selection->damaged;
    if (selection->problem) {
        g_free(result->damage);
        result->damage = selection->problem;
    }
    return windows;
}

static bool find_past(QueryResult *result, const GPtrArray *targets, Period period, GPtrArray *windows, GError **error)
{
    const Query *query = result->query;
    g_autoptr(GHashTable) ids =
        query->target || query->version || query_compares_jvms(query) ? list_ids(targets) : NULL;
    Selection selection = {
        period.from, period.to, ids, query->needs_times, query->wants_totals, .oldest = clock_now()
    };
    g_autoptr(GPtrArray) all = with_stored(result, &selection, list_all_windows(result, targets));
    int64_t oldest = selection.oldest;
    for (guint i = 0; i < all->len; i++) {
        Window *window = all->pdata[i];
        if (ids && !g_hash_table_contains(ids, window->resource->id))
            continue;
        oldest = MIN(oldest, window->start);
        query_select(query, period, window, windows);
    }
    if (windows->len == 0 && result->damage)
        return fail_with_code(error, QUERY_ERROR, QUERY_NOT_FOUND, "no window of that range can be read: %s",
                              result->damage);
    g_autofree char *oldest_text = text_from_unix_time(clock_to_unix(oldest));
    return windows->len > 0 ||
           fail_with_code(error, QUERY_ERROR, QUERY_NOT_FOUND,
                          "nothing is recorded in that range; the oldest that is kept starts at %s", oldest_text);
}

/* Totals since the attach are not stored, so there are only the last snapshots. */
static Window *read_last_snapshots(const QueryResult *result, const Resource *resource)
{
    const Query *query = result->query;
    g_autoptr(Window) last = event_is_snapshot(column_event(&query->type->columns[query->column]))
                                 ? disk_history_last_window(result->daemon->context.disk, resource->id)
                                 : NULL;
    Window *snapshots = last ? window_without_timed_samples(last) : NULL;
    if (snapshots)
        sample_set_replace(&snapshots->samples, NULL);
    return snapshots;
}

static bool find_present(QueryResult *result, GError **error)
{
    for (guint i = 0; i < result->targets->len; i++) {
        g_auto(TargetStatus) status = target_status(result->targets->pdata[i]);
        bool has_any = !has_threads(result->query) || status.state == TARGET_PROFILING || status.state == TARGET_EXITED;
        Window *window = status.is_stored ? read_last_snapshots(result, status.resource)
                         : has_any        ? recording_copy_totals(status.recording)
                                          : NULL;
        if (window)
            g_ptr_array_add(result->windows, window);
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
        return find_past(result, result->targets, query->range, result->windows, error);
    return query->duration > 0 || find_present(result, error);
}

const GPtrArray *query_result_gather_windows(QueryResult *result, GError **error)
{
    if (!find_windows(result, error))
        return NULL;
    const GPtrArray *base = result->base_targets->len > 0 ? result->base_targets : result->targets;
    if (result->query->base.given && !find_past(result, base, result->query->base, result->base_windows, error)) {
        g_prefix_error(error, base == result->targets ? "base_from and base_to: " : "the base: ");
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
    if (profile && result->damage)
        profile_comment(profile, "%u stored windows or more are left out: %s", result->damaged, result->damage);
    if (profile && result->query->is_for_people)
        query_explain_spans(profile, result->targets, result->daemon->context.settings);
    return profile;
}

const GPtrArray *query_result_targets(const QueryResult *result)
{
    return result->targets;
}

void query_result_destroy(QueryResult *result)
{
    g_ptr_array_unref(result->targets);
    g_ptr_array_unref(result->base_targets);
    g_free(result->damage);
    g_ptr_array_unref(result->windows);
    g_ptr_array_unref(result->base_windows);
    g_free(result);
}
