/* query.h: what a request asks for, and how windows become its profile.
 * Ownership: a Query borrows its texts. The caller destroys a profile.
 * Threads: any; it keeps no state.
 * Memory: the allowance. */
#pragma once
#include "model/profile.h"
#include "query/problem.h"
#include "query/request_filter.h"

typedef struct {
    const ProfileType *type;
    int column; /* the one that is shown */
    ProfileOptions options;
    const char *target;                     /* an id or a pid; NULL for all */
    const char *version;                    /* keeps the JVMs that have it as their service.version; or NULL */
    const char *base_target, *base_version; /* if both are NULL, the base has the same JVMs */
    int64_t duration;                       /* the coming time to cover, or 0 */
    Period range, base;
    Scaling scaling;
    const char *collection; /* or NULL */
    RequestFilter requests;
    bool is_for_people;             /* so that it may give advice that takes some work */
    bool needs_times, wants_totals; /* as in store/selection.h */
} Query;

static inline bool query_compares_jvms(const Query *query)
{
    return query->base_target || query->base_version;
}

/* Adds to a window list the part of a window that answers for that period, if there is one. */
void query_select(const Query *query, Period period, Window *window, GPtrArray *selected);
/* Each JVM's windows come oldest first. The query must outlive the result. Fails with a QueryProblem. */
Profile *query_build_profile(const Query *query, GPtrArray *windows, GPtrArray *base_windows, Allowance *allowance,
                             GError **error);
/* Adds what keeps the profile's events from being sampled in those JVMs, or from being exact. */
void query_explain(Profile *profile, const GPtrArray *targets, EventSet chosen);
/* Adds why their requests are not followed, if that is a surprise. */
void query_explain_spans(Profile *profile, const GPtrArray *targets, const Settings *settings);
/* For a query about requests: fails with a QueryProblem if the settings cannot answer it. */
bool query_check_requests(const RequestFilter *filter, const Settings *settings, GError **error);
