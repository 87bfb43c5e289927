#include "collector/query.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

#include <string.h>

#define COLLECTOR_PATIENCE (800 * MILLISECOND)
#define CENSUS_PATIENCE (3 * SECOND)
#define POLL_PERIOD (5 * MILLISECOND)

typedef struct {
    Target *target;
    TargetStatus status;
    Tap *tap;
    uint32_t census;
} Member;

static void clear_member(void *element)
{
    Member *member = element;
    target_status_clear(&member->status);
    target_release(member->target);
}

static Member *member_at(const GArray *members, guint index)
{
    return &g_array_index(members, Member, index);
}

Target *query_find_target(Fleet *fleet, const char *name, GError **error)
{
    g_autoptr(GPtrArray) targets = fleet_targets(fleet);
    Target *by_pid = NULL;
    int with_pid = 0;
    for (guint i = 0; i < targets->len; i++) {
        g_auto(TargetStatus) status = target_status(targets->pdata[i]);
        g_autofree char *pid = g_strdup_printf("%d", status.subject->pid);
        if (strcmp(status.subject->id, name) == 0)
            return target_hold(targets->pdata[i]);
        if (strcmp(pid, name) == 0) {
            by_pid = targets->pdata[i];
            with_pid++;
        }
    }
    if (with_pid == 1)
        return target_hold(by_pid);
    if (with_pid > 1)
        fail_with_code(error, QUERY_AMBIGUOUS, "%d JVMs have had pid %s; name one by its id from /api/v1/targets",
                       with_pid, name);
    else
        fail_with_code(error, QUERY_NOT_FOUND, "there is no target \"%s\"; /api/v1/targets lists them", name);
    return NULL;
}

static bool fail_for_lack_of_jvms(const GPtrArray *candidates, GError **error)
{
    g_autoptr(GString) reasons = g_string_new(NULL);
    for (guint i = candidates->len > 5 ? candidates->len - 5 : 0; i < candidates->len; i++) {
        g_auto(TargetStatus) status = target_status(candidates->pdata[i]);
        g_string_append_printf(reasons, "; JVM %d is %s%s%s", status.subject->pid, target_state_name(status.state),
                               status.recording && status.state == TARGET_EXITED ? ", and from=-1h gives its profile"
                               : *status.message                                 ? ": "
                                                                                 : "",
                               status.state == TARGET_EXITED ? "" : status.message);
    }
    return fail_with_code(error, QUERY_NO_JVM, "no JVM is attached%s",
                          reasons->len ? reasons->str : "; start one, or check the pid and match settings");
}

static bool choose_members(Fleet *fleet, const Query *query, GArray *members, GError **error)
{
    g_autoptr(GPtrArray) candidates = query->target ? target_list_create() : fleet_targets(fleet);
    if (query->target) {
        Target *named = query_find_target(fleet, query->target, error);
        if (!named)
            return false;
        g_ptr_array_add(candidates, named);
    }
    bool of_the_past = query->has_range || (query->target && query->duration == 0);
    for (guint i = 0; i < candidates->len; i++) {
        Member member = { target_hold(candidates->pdata[i]), target_status(candidates->pdata[i]), NULL, 0 };
        if (member.status.recording && (of_the_past || member.status.state != TARGET_EXITED))
            g_array_append_val(members, member);
        else
            clear_member(&member);
    }
    return members->len > 0 || fail_for_lack_of_jvms(candidates, error);
}

static bool is_member(const GArray *members, const Subject *subject)
{
    for (guint i = 0; i < members->len; i++)
        if (member_at(members, i)->status.subject == subject)
            return true;
    return false;
}

static bool has_window(const GPtrArray *windows, const Window *wanted)
{
    for (guint i = 0; i < windows->len; i++) {
        const Window *window = windows->pdata[i];
        if (window->subject == wanted->subject && window->end > wanted->start)
            return true;
    }
    return false;
}

static bool find_past(Fleet *fleet, const Query *query, const GArray *members, GPtrArray *windows, GError **error)
{
    /* Open windows first: one that closes meanwhile is then found twice, rather than not at all. */
    g_autoptr(GPtrArray) open = window_list_create();
    for (guint i = 0; i < members->len; i++) {
        Window *window = recording_copy_open_window(member_at(members, i)->status.recording);
        if (window)
            g_ptr_array_add(open, window);
    }
    g_autoptr(GPtrArray) all = history_select(fleet_services(fleet)->history, INT64_MIN, INT64_MAX);
    for (guint i = 0; i < open->len; i++)
        if (!has_window(all, open->pdata[i]))
            g_ptr_array_add(all, window_hold(open->pdata[i]));
    int64_t oldest = clock_now();
    for (guint i = 0; i < all->len; i++) {
        Window *window = all->pdata[i];
        if (query->target && !is_member(members, window->subject))
            continue;
        oldest = MIN(oldest, window->start);
        if (window->end > query->from && window->start < query->to)
            g_ptr_array_add(windows, window_hold(window));
    }
    g_autofree char *oldest_text = text_from_unix_time(clock_to_unix(oldest));
    return windows->len > 0 ||
           fail_with_code(error, QUERY_NOT_FOUND, "no window overlaps that range; the oldest that is kept starts at %s",
                          oldest_text);
}

static bool owes_census(const Member *member)
{
    g_auto(TargetStatus) status = target_status(member->target);
    return member->census && status.state == TARGET_PROFILING && (int32_t)(status.progress.census - member->census) < 0;
}

static bool is_waiting(const GArray *members)
{
    for (guint i = 0; i < members->len; i++) {
        const Member *member = member_at(members, i);
        if ((member->tap && !recording_tap_is_done(member->status.recording, member->tap)) || owes_census(member))
            return true;
    }
    return false;
}

/* Looks up now and then before the time is due, since a JVM may exit. */
static bool wait_for_members(const Query *query, const GArray *members, int64_t due, int64_t patience, GError **error)
{
    for (int64_t now; (now = clock_now()) < due + patience && is_waiting(members);)
        if (!query->wait_until(now < due ? MIN(due + MILLISECOND, now + SECOND / 4) : now + POLL_PERIOD,
                               query->context))
            return fail_with_code(error, QUERY_ABANDONED, "the request was abandoned");
    return true;
}

static bool take_census(const Query *query, GArray *members, GError **error)
{
    if (!events_hold(profile_type_events(query->type), EVENT_THREADS))
        return true;
    for (guint i = 0; i < members->len; i++)
        member_at(members, i)->census = target_request_census(member_at(members, i)->target);
    if (!wait_for_members(query, members, clock_now(), CENSUS_PATIENCE, error))
        return false;
    for (guint i = 0; i < members->len; i++)
        if (owes_census(member_at(members, i)))
            return fail_with_code(error, QUERY_NO_JVM, "JVM %d does not list its threads; it may be stopped",
                                  member_at(members, i)->status.subject->pid);
    return true;
}

static bool fail_as_paused(const GArray *members, GError **error)
{
    const TargetStatus *status = &member_at(members, 0)->status;
    if (status->state != TARGET_PAUSED)
        return fail_with_code(error, QUERY_NO_JVM, "JVM %d is not attached now; see /api/v1/targets",
                              status->subject->pid);
    return fail_with_code(error, QUERY_PAUSED, "JVM %d is paused; POST /api/v1/targets/%s/resume", status->subject->pid,
                          status->subject->id);
}

static bool find_future(const Query *query, GArray *members, GPtrArray *windows, GError **error)
{
    int64_t start = whole_milliseconds(clock_now()) + MILLISECOND, end = start + query->duration;
    for (guint i = 0; i < members->len; i++) {
        Member *member = member_at(members, i);
        member->tap = recording_open_tap(member->status.recording, profile_type_events(query->type), start, end);
        target_wake(member->target);
    }
    bool wanted =
        wait_for_members(query, members, end, COLLECTOR_PATIENCE, error) && take_census(query, members, error);
    for (guint i = 0; i < members->len; i++) {
        Member *member = member_at(members, i);
        if (member->tap)
            g_ptr_array_add(windows, recording_close_tap(member->status.recording, member->tap));
    }
    return wanted && (windows->len > 0 || fail_as_paused(members, error));
}

static bool find_present(const Query *query, GArray *members, GPtrArray *windows, GError **error)
{
    bool threads = events_hold(profile_type_events(query->type), EVENT_THREADS);
    if (!take_census(query, members, error))
        return false;
    for (guint i = 0; i < members->len; i++)
        if (!threads || member_at(members, i)->status.state == TARGET_PROFILING)
            g_ptr_array_add(windows, recording_copy_totals(member_at(members, i)->status.recording));
    return windows->len > 0 || fail_as_paused(members, error);
}

static void explain(Profile *profile, const GArray *members, const EventPlan *plan)
{
    EventSet events = profile_type_events(profile->type);
    bool switched_off = false;
    for (guint i = 0; i < members->len; i++) {
        g_auto(TargetStatus) status = target_status(member_at(members, i)->target);
        switched_off = switched_off || status.progress.inlining_switched_off;
        for (const NamedEvent *named = plan->named; named < plan->named + plan->named_count; named++) {
            g_autofree char *problem = NULL;
            const char *state = target_event_state(&status, plan, named->events & events, &problem);
            if (problem && (named->events & events))
                profile_comment(profile, "%s is %s in JVM %d: %s", named->name, state, status.subject->pid, problem);
        }
    }
    g_autofree char *advice =
        events_hold(events, EVENT_CPU) ? target_precision_advice(profile->precision, switched_off) : NULL;
    if (advice)
        profile_comment(profile, "%s", advice);
}

struct Finding {
    const Query *query;
    const EventPlan *plan;
    GArray *members;
    GPtrArray *windows;
};

Finding *query_find(Fleet *fleet, const Query *query, GError **error)
{
    g_autoptr(Finding) finding = g_new0(Finding, 1);
    GArray *members = g_array_new(FALSE, FALSE, sizeof(Member));
    g_array_set_clear_func(members, clear_member);
    *finding = (Finding){ query, &fleet_services(fleet)->plan, members, window_list_create() };
    bool found = choose_members(fleet, query, members, error) &&
                 (query->has_range      ? find_past(fleet, query, members, finding->windows, error)
                  : query->duration > 0 ? find_future(query, members, finding->windows, error)
                                        : find_present(query, members, finding->windows, error));
    return found ? g_steal_pointer(&finding) : NULL;
}

Profile *finding_build_profile(const Finding *finding)
{
    const Query *query = finding->query;
    Profile *profile = profile_build(query->type, finding->windows, query->options);
    profile->cumulative =
        (!query->has_range && query->duration == 0) || !(profile_type_events(query->type) & ~EVENTS_SNAPSHOT);
    profile->labels_subjects = !query->target;
    explain(profile, finding->members, finding->plan);
    return profile;
}

void finding_destroy(Finding *finding)
{
    g_array_unref(finding->members);
    g_ptr_array_unref(finding->windows);
    g_free(finding);
}
