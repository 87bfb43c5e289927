#include "query/query.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "exporters/formats/report_text.h"
#include "session/spans_advice.h"
#include "store/cutting.h"

static bool shows_snapshot(const Query *query)
{
    return !(query->type->columns[query->column].events & ~events_where(event_is_snapshot));
}

void query_select(const Query *query, Period period, Window *window, GPtrArray *selected)
{
    /* A snapshot is of its window's end. */
    if (window->end > period.from && window->start < period.to)
        g_ptr_array_add(selected, window_cut(window, period.from, shows_snapshot(query) ? INT64_MAX : period.to));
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

/* Samples that are in both the range and the base would cancel out, and be scaled wrongly too. */
static bool check_apart(const Profile *profile, const Query *query, GError **error)
{
    const Coverage *own = &profile->covered, *base = &profile->base;
    bool overlap = shows_snapshot(query) ? own->end == base->end : own->start < base->end && base->start < own->end;
    if (!overlap || query_compares_jvms(query) || !(own->widened || base->widened))
        return true;
    g_autofree char *span = describe_span(query, own);
    g_autofree char *base_span = describe_span(query, base);
    return fail_with_code(
        error, QUERY_ERROR, QUERY_BAD,
        "history has only whole windows there, and so the range (%s) and the base (%s) overlap; choose "
        "two that lie in different windows, which /api/v1/windows lists",
        span, base_span);
}

static GPtrArray *keep_requests(const Query *query, GPtrArray *windows, Period period)
{
    if (!windows)
        return NULL;
    return request_filter_is_given(&query->requests) ? request_filter_apply(&query->requests, windows, period)
                                                     : g_ptr_array_ref(windows);
}

Profile *query_build_profile(const Query *query, GPtrArray *all_windows, GPtrArray *all_base_windows,
                             Allowance *allowance, GError **error)
{
    g_autoptr(GPtrArray) windows = keep_requests(query, all_windows, query->range);
    g_autoptr(GPtrArray) base_windows = keep_requests(query, all_base_windows, query->base);
    if (windows->len == 0 && request_filter_has_ids(&query->requests)) {
        fail_with_code(error, QUERY_ERROR, QUERY_NOT_FOUND,
                       "no sample has that id. A request that is not slow may have had none, or history has let them "
                       "go; a span's id must be that of the request's first span in this JVM");
        return NULL;
    }
    ProfileOptions options = query->options;
    options.allowance = allowance;
    g_autoptr(Profile) profile = profile_build(query->type, windows, options);
    profile->shown_column = query->column;
    profile->cumulative = (!query->range.given && query->duration == 0 && !query->collection) ||
                          !(profile_type_events(query->type) & ~events_where(event_is_snapshot));
    profile->labels_resources = !query->target && !query_compares_jvms(query);
    if (query->base.given && !profile_add_base(profile, base_windows, query->scaling)) {
        fail_with_code(error, QUERY_ERROR, QUERY_NOT_FOUND,
                       "the event was not sampled in both periods, so they cannot be compared");
        return NULL;
    }
    if (request_filter_is_given(&query->requests))
        request_filter_explain(&query->requests, all_windows, query->range, profile);
    if (!request_filter_has_ids(&query->requests))
        note_widening(profile, query, query->range, &profile->covered, "range");
    note_widening(profile, query, query->base, &profile->base, "base");
    return !query->base.given || check_apart(profile, query, error) ? g_steal_pointer(&profile) : NULL;
}

/* It can change which method leads only if it has a good part of the samples. */
static bool older_code_matters(const Profile *profile)
{
    enum { FRACTION = 10 };
    return events_hold(profile_type_events(profile->type), EVENT_CPU) &&
           profile->precision.in_older_code > profile->covered.taken[0] / FRACTION;
}

void query_explain(Profile *profile, const GPtrArray *targets, EventSet chosen)
{
    EventSet events = profile_type_events(profile->type);
    bool switched_off = false, has_virtual_threads = false;
    for (guint i = 0; i < targets->len; i++) {
        g_auto(TargetStatus) status = target_status(targets->pdata[i]);
        if (status.is_stored)
            continue;
        switched_off = switched_off || status.progress.inlining_switched_off;
        has_virtual_threads = has_virtual_threads || status.progress.virtual_threads > 0;
        for (const NamedEvent *named = named_events(); named->name; named++) {
            g_autofree char *problem = NULL;
            const char *state = target_event_state(&status, chosen, named->events & events, &problem);
            if (problem && (named->events & events))
                profile_comment(profile, "%s is %s in JVM %d: %s", named->name, state, status.resource->pid, problem);
        }
    }
    if (has_virtual_threads && events_hold(events, EVENT_PARK))
        profile_comment(profile,
                        "the waits of unmounted virtual threads are in delay, but contentions does not count them");
    g_autofree char *advice =
        older_code_matters(profile) ? target_precision_advice(profile->precision, switched_off) : NULL;
    if (advice)
        profile_comment(profile, "%s", advice);
}

void query_explain_spans(Profile *profile, const GPtrArray *targets, const Settings *settings)
{
    for (guint i = 0; i < targets->len; i++) {
        g_auto(TargetStatus) status = target_status(targets->pdata[i]);
        SpansStatus spans = spans_advice(&status, settings);
        if (*spans.message && !status.is_stored)
            profile_comment(profile, "JVM %d: %s", status.resource->pid, spans.message);
    }
}

bool query_check_requests(const RequestFilter *filter, const Settings *settings, GError **error)
{
    if (!settings_want_spans(settings))
        return fail_with_code(error, QUERY_ERROR, QUERY_CONFLICT, "this sidecar follows no requests; " SPANS_CURE);
    g_autofree char *slow = report_amount("nanoseconds", settings->slow_span);
    return !filter->slower_than || filter->slower_than >= settings->slow_span ||
           fail_with_code(error, QUERY_ERROR, QUERY_BAD,
                          "slower_than must be at least spans.slow, which is %s: faster requests are only counted",
                          slow);
}
