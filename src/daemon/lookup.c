#include "daemon/lookup.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "daemon/collections.h"
#include "store/cutting.h"

#include <string.h>

#define COLLECTOR_TIMEOUT (800 * MILLISECOND)
#define CENSUS_TIMEOUT (3 * SECOND)
#define POLL_PERIOD (2 * MILLISECOND)

typedef struct {
    Target *target;
    TargetStatus status;
    OpenWindow *open;
    uint32_t census, flush;
} Member;

static void clear_member(void *element)
{
    Member *member = element;
    target_status_clear(&member->status);
    target_release(member->target);
}

static GArray *members_create(void)
{
    GArray *members = g_array_new(FALSE, FALSE, sizeof(Member));
    g_array_set_clear_func(members, clear_member);
    return members;
}

static Member *member_at(const GArray *members, guint index)
{
    return &g_array_index(members, Member, index);
}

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
        fail_with_code(error, QUERY_BAD, "%d JVMs have had pid %s; name one by its id from /api/v1/targets", with_pid,
                       name);
    else
        fail_with_code(error, QUERY_NOT_FOUND, "there is no target \"%s\"; /api/v1/targets lists them", name);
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
    return fail_with_code(error, QUERY_NO_JVM, "%s%s",
                          query->target ? "that JVM is not attached" : "no JVM is attached",
                          reasons->len ? reasons->str : "; start one, or check the pid and match settings");
}

static bool choose_members(Registry *registry, const Query *query, GArray *members, GError **error)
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
        Member member = { target_hold(candidates->pdata[i]), target_status(candidates->pdata[i]), NULL, 0, 0 };
        if (member.status.recording && (of_the_past || member.status.state != TARGET_EXITED))
            g_array_append_val(members, member);
        else
            clear_member(&member);
    }
    return members->len > 0 || fail_for_lack_of_jvms(query, candidates, error);
}

Target *query_find_one_target(Registry *registry, const char *name, GError **error)
{
    if (name)
        return query_find_target(registry, name, error);
    g_autoptr(GArray) members = members_create();
    if (!choose_members(registry, &(Query){ 0 }, members, error))
        return NULL;
    if (members->len > 1)
        fail_with_code(error, QUERY_BAD, "%u JVMs are attached; name one with target, from /api/v1/targets",
                       members->len);
    return members->len == 1 ? target_hold(member_at(members, 0)->target) : NULL;
}

static bool is_member(const GArray *members, const Resource *resource)
{
    for (guint i = 0; i < members->len; i++)
        if (resources_are_same(member_at(members, i)->status.resource, resource))
            return true;
    return false;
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

static bool owes_census(const Member *member)
{
    g_auto(TargetStatus) status = target_status(member->target);
    return member->census && status.state == TARGET_PROFILING && (int32_t)(status.progress.census - member->census) < 0;
}

static bool owes_flush(const Member *member)
{
    g_auto(TargetStatus) status = target_status(member->target);
    return member->flush && status.state == TARGET_PROFILING && (int32_t)(status.progress.flush - member->flush) < 0;
}

static bool is_waiting(const GArray *members)
{
    for (guint i = 0; i < members->len; i++) {
        const Member *member = member_at(members, i);
        if ((member->open && !recording_reader_window_is_done(member->status.recording, member->open)) ||
            owes_census(member) || owes_flush(member))
            return true;
    }
    return false;
}

/* RenderOptions up now and then before the time is due, since a JVM may exit. */
static bool wait_for_members(const Query *query, const GArray *members, int64_t due, int64_t timeout, GError **error)
{
    for (int64_t now; (now = clock_now()) < due + timeout && is_waiting(members);)
        if (!query->wait_until(now < due ? MIN(due + MILLISECOND, now + SECOND / 4) : now + POLL_PERIOD,
                               query->context))
            return fail_with_code(error, QUERY_ABANDONED, "the request was abandoned");
    return true;
}

/* A collector that is held up costs the answer its last timed samples, and the headers say so. */
static bool catch_up(const Query *query, GArray *members, GError **error)
{
    for (guint i = 0; i < members->len; i++)
        member_at(members, i)->flush = target_request_flush(member_at(members, i)->target);
    return wait_for_members(query, members, clock_now(), COLLECTOR_TIMEOUT, error);
}

static GPtrArray *list_all_windows(const SessionContext *services, const Query *query, const GArray *members)
{
    /* Open windows first: one that closes meanwhile is then found twice, rather than not at all. */
    g_autoptr(GPtrArray) open = window_list_create();
    for (guint i = 0; i < members->len; i++) {
        Window *window = recording_copy_open_window(member_at(members, i)->status.recording);
        if (window)
            g_ptr_array_add(open, window);
    }
    GPtrArray *all = query->type->columns[query->column].events == EVENT_BIT(EVENT_LIVE)
                         ? history_select_old_heaps(services->history, INT64_MIN, INT64_MAX)
                         : window_list_create();
    g_ptr_array_extend_and_steal(all, history_select(services->history, INT64_MIN, INT64_MAX));
    for (guint i = 0; i < open->len; i++)
        if (!has_window(all, open->pdata[i]))
            g_ptr_array_add(all, window_hold(open->pdata[i]));
    return all;
}

static bool shows_snapshot(const Query *query)
{
    return !(query->type->columns[query->column].events & ~events_where(event_is_snapshot));
}

static bool find_past(Registry *registry, const Query *query, Period period, const GArray *members, GPtrArray *windows,
                      GError **error)
{
    g_autoptr(GPtrArray) all = list_all_windows(registry_services(registry), query, members);
    int64_t oldest = clock_now();
    for (guint i = 0; i < all->len; i++) {
        Window *window = all->pdata[i];
        if (query->target && !is_member(members, window->resource))
            continue;
        oldest = MIN(oldest, window->start);
        /* A snapshot is of its window's end. */
        if (window->end > period.from && window->start < period.to)
            g_ptr_array_add(windows, window_cut(window, period.from, shows_snapshot(query) ? INT64_MAX : period.to));
    }
    g_autofree char *oldest_text = text_from_unix_time(clock_to_unix(oldest));
    return windows->len > 0 ||
           fail_with_code(error, QUERY_NOT_FOUND, "no window overlaps that range; the oldest that is kept starts at %s",
                          oldest_text);
}

static bool take_census(const Query *query, GArray *members, GError **error)
{
    if (!events_hold(profile_type_events(query->type), EVENT_THREADS))
        return true;
    for (guint i = 0; i < members->len; i++)
        member_at(members, i)->census = target_request_census(member_at(members, i)->target);
    if (!wait_for_members(query, members, clock_now(), CENSUS_TIMEOUT, error))
        return false;
    for (guint i = 0; i < members->len; i++)
        if (owes_census(member_at(members, i)))
            return fail_with_code(error, QUERY_NO_JVM, "JVM %d does not list its threads; it may be stopped",
                                  member_at(members, i)->status.resource->pid);
    return true;
}

bool query_fail_as_not_sampling(const TargetStatus *status, GError **error)
{
    if (status->state != TARGET_PAUSED)
        return fail_with_code(error, QUERY_NO_JVM, "JVM %d is not attached now; see /api/v1/targets",
                              status->resource->pid);
    return fail_with_code(error, QUERY_CONFLICT, "JVM %d is paused; POST /api/v1/targets/%s/resume",
                          status->resource->pid, status->resource->id);
}

bool query_fail_as_probe(GError **error)
{
    static const QueryProblem problems[] = { [PROBE_BAD_SPEC] = QUERY_BAD,
                                             [PROBE_NO_MATCH] = QUERY_NOT_FOUND,
                                             [PROBE_CONFLICT] = QUERY_CONFLICT,
                                             [PROBE_NO_AGENT] = QUERY_NO_JVM };
    (*error)->code = (int)problems[(*error)->code];
    return false;
}

void query_catch_up(Target *target)
{
    Member member = { .target = target, .flush = target_request_flush(target) };
    for (int64_t deadline = clock_now() + COLLECTOR_TIMEOUT; owes_flush(&member) && clock_now() < deadline;)
        g_usleep(POLL_PERIOD / MICROSECOND);
}

static bool find_future(const Query *query, GArray *members, GPtrArray *windows, GError **error)
{
    int64_t start = whole_milliseconds(clock_now()) + MILLISECOND, end = start + query->duration;
    for (guint i = 0; i < members->len; i++) {
        Member *member = member_at(members, i);
        member->open = recording_open_reader_window(
            member->status.recording, &(RequestedRates){ .events = profile_type_events(query->type) }, start, end);
        target_wake(member->target);
    }
    bool wanted = wait_for_members(query, members, end, COLLECTOR_TIMEOUT, error) && take_census(query, members, error);
    for (guint i = 0; i < members->len; i++) {
        Member *member = member_at(members, i);
        if (member->open)
            g_ptr_array_add(windows,
                            recording_close_reader_window(member->status.recording, g_steal_pointer(&member->open)));
    }
    return wanted && (windows->len > 0 || query_fail_as_not_sampling(&member_at(members, 0)->status, error));
}

static bool find_present(const Query *query, GArray *members, GPtrArray *windows, GError **error)
{
    bool threads = events_hold(profile_type_events(query->type), EVENT_THREADS);
    for (guint i = 0; i < members->len; i++)
        if (!threads || member_at(members, i)->status.state == TARGET_PROFILING)
            g_ptr_array_add(windows, recording_copy_totals(member_at(members, i)->status.recording));
    return windows->len > 0 || query_fail_as_not_sampling(&member_at(members, 0)->status, error);
}

static void explain(Profile *profile, const GArray *members, EventSet chosen)
{
    EventSet events = profile_type_events(profile->type);
    bool switched_off = false;
    for (guint i = 0; i < members->len; i++) {
        g_auto(TargetStatus) status = target_status(member_at(members, i)->target);
        switched_off = switched_off || status.progress.inlining_switched_off;
        for (const NamedEvent *named = named_events(); named->name; named++) {
            g_autofree char *problem = NULL;
            const char *state = target_event_state(&status, chosen, named->events & events, &problem);
            if (problem && (named->events & events))
                profile_comment(profile, "%s is %s in JVM %d: %s", named->name, state, status.resource->pid, problem);
        }
    }
    g_autofree char *advice =
        events_hold(events, EVENT_CPU) ? target_precision_advice(profile->precision, switched_off) : NULL;
    if (advice)
        profile_comment(profile, "%s", advice);
}

struct QueryResult {
    const Query *query;
    Registry *registry;
    GArray *members;
    GPtrArray *windows, *base_windows;
};

static bool await_samples(QueryResult *result, GError **error)
{
    const Query *query = result->query;
    GArray *members = result->members;
    if (query->collection) {
        Target *target =
            collections_read(registry_services(result->registry)->collections, query->collection, NULL, error);
        if (target)
            g_array_append_vals(members, &(Member){ target, target_status(target), NULL, 0, 0 }, 1);
        return target && catch_up(query, members, error);
    }
    if (!choose_members(result->registry, query, members, error))
        return false;
    bool awaited = query->duration > 0 ? find_future(query, members, result->windows, error)
                                       : query->range.given || take_census(query, members, error);
    int64_t latest =
        MAX(query->range.given ? query->range.to : INT64_MIN, query->base.given ? query->base.to : INT64_MIN);
    return awaited && (latest <= clock_now() - HOUR || catch_up(query, members, error));
}

QueryResult *query_find(Registry *registry, const Query *query, GError **error)
{
    g_autoptr(QueryResult) result = g_new0(QueryResult, 1);
    *result = (QueryResult){ query, registry, members_create(), window_list_create(), window_list_create() };
    return await_samples(result, error) ? g_steal_pointer(&result) : NULL;
}

static bool find_windows(QueryResult *result, GError **error)
{
    const Query *query = result->query;
    if (query->collection) {
        g_autoptr(Target) target = collections_read(registry_services(result->registry)->collections, query->collection,
                                                    result->windows, error);
        return target != NULL;
    }
    if (query->range.given)
        return find_past(result->registry, query, query->range, result->members, result->windows, error);
    return query->duration > 0 || find_present(query, result->members, result->windows, error);
}

const GPtrArray *query_result_gather_windows(QueryResult *result, GError **error)
{
    const Query *query = result->query;
    if (!find_windows(result, error))
        return NULL;
    if (query->base.given &&
        !find_past(result->registry, query, query->base, result->members, result->base_windows, error)) {
        g_prefix_error(error, "base_from and base_to: ");
        return NULL;
    }
    return result->windows;
}

static char *describe_span(const Query *query, const Coverage *coverage)
{
    g_autofree char *start = text_from_unix_time(clock_to_unix(coverage->start));
    g_autofree char *end = text_from_unix_time(clock_to_unix(coverage->end));
    return shows_snapshot(query) ? g_strconcat("the snapshot of ", end, NULL) : g_strconcat(start, " to ", end, NULL);
}

static void note_widening(Profile *profile, const Query *query, Period asked, Coverage *coverage, const char *which)
{
    coverage->widened =
        asked.given && (coverage->end > asked.to || (coverage->start < asked.from && !shows_snapshot(query)));
    if (!coverage->widened)
        return;
    g_autofree char *span = describe_span(query, coverage);
    profile_comment(profile, "the %s was widened, since history %s: it is %s", which,
                    shows_snapshot(query) ? "has one snapshot for each window" : "can no longer cut it so finely",
                    span);
}

/* What both have would cancel out, and be scaled wrongly besides. */
static bool check_apart(const Profile *profile, const Query *query, GError **error)
{
    const Coverage *own = &profile->covered, *base = &profile->base;
    bool overlap = shows_snapshot(query) ? own->end == base->end : own->start < base->end && base->start < own->end;
    if (!overlap || !(own->widened || base->widened))
        return true;
    g_autofree char *span = describe_span(query, own);
    g_autofree char *base_span = describe_span(query, base);
    return fail_with_code(
        error, QUERY_BAD,
        "history has only whole windows there, and so the range (%s) and the base (%s) overlap; choose "
        "two that lie in different windows, which /api/v1/windows lists",
        span, base_span);
}

Profile *query_result_build_profile(QueryResult *result, Allowance *allowance, GError **error)
{
    const Query *query = result->query;
    if (!query_result_gather_windows(result, error))
        return NULL;
    ProfileOptions options = query->options;
    options.allowance = allowance;
    g_autoptr(Profile) profile = profile_build(query->type, result->windows, options);
    profile->shown_column = query->column;
    profile->cumulative = (!query->range.given && query->duration == 0 && !query->collection) ||
                          !(profile_type_events(query->type) & ~events_where(event_is_snapshot));
    profile->labels_resources = !query->target;
    if (query->base.given && !profile_add_base(profile, result->base_windows, query->scaling)) {
        fail_with_code(error, QUERY_NOT_FOUND, "the event was not sampled in both periods, so they cannot be compared");
        return NULL;
    }
    const EventPlan *plan = &registry_services(result->registry)->plan;
    explain(profile, result->members, query->collection ? ~(EventSet)0 : plan->chosen);
    note_widening(profile, query, query->range, &profile->covered, "range");
    note_widening(profile, query, query->base, &profile->base, "base");
    return !query->base.given || check_apart(profile, query, error) ? g_steal_pointer(&profile) : NULL;
}

void query_result_destroy(QueryResult *result)
{
    g_array_unref(result->members);
    g_ptr_array_unref(result->windows);
    g_ptr_array_unref(result->base_windows);
    g_free(result);
}
