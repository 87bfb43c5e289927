/* query.h: finds the windows that answer a request, and builds its profile. Threads: any. */
#pragma once
#include "collector/fleet.h"
#include "profile/profile.h"

/* The codes of this module's errors. */
typedef enum {
    QUERY_BAD = 1,
    QUERY_NOT_FOUND,
    QUERY_CONFLICT,
    QUERY_TOO_MANY,
    QUERY_NO_JVM,
    QUERY_ABANDONED
} QueryProblem;

typedef struct {
    bool given;
    int64_t from, to;
} Period;

typedef struct {
    const ProfileType *type;
    int column; /* the one that is shown */
    ProfileOptions options;
    const char *target; /* an id or a pid; NULL for all */
    int64_t duration;   /* the coming time to cover, or 0 */
    Period range, base;
    Scaling scaling;
    const char *collection; /* or NULL */
    /* Sleeps. Returns false if the answer is no longer wanted. */
    bool (*wait_until)(int64_t time, void *context);
    void *context;
} Query;

typedef struct Finding Finding;

/* This is the part that waits. The query must outlive the result. */
Finding *query_find(Fleet *fleet, const Query *query, GError **error);
/* These are the parts that take memory. Call one of them, once. */
const GPtrArray *finding_gather_windows(Finding *finding, GError **error);
Profile *finding_build_profile(Finding *finding, Allowance *allowance, GError **error);
void finding_destroy(Finding *finding);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Finding, finding_destroy)

bool query_fail_as_not_sampling(const TargetStatus *status, GError **error);
bool query_fail_as_probe(GError **error); /* turns its ProbeProblem into one of ours */
/* Waits a little for the collector to hand over all that has been sampled. */
void query_catch_up(Target *target);
/* By id, or by pid if that is unambiguous. The caller holds the result. */
Target *query_find_target(Fleet *fleet, const char *name, GError **error);
/* The same, but with no name it is the only JVM that is being profiled. */
Target *query_find_one_target(Fleet *fleet, const char *name, GError **error);
