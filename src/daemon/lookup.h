/* lookup.h: finds the windows that answer a request, and builds its profile. Threads: any. */
#pragma once
#include "daemon/registry.h"
#include "model/profile.h"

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

typedef struct QueryResult QueryResult;

/* This is the part that waits. The query must outlive the result. */
QueryResult *query_find(Registry *registry, const Query *query, GError **error);
/* These are the parts that take memory. Call one of them, once. */
const GPtrArray *query_result_gather_windows(QueryResult *result, GError **error);
Profile *query_result_build_profile(QueryResult *result, Allowance *allowance, GError **error);
void query_result_destroy(QueryResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QueryResult, query_result_destroy)

bool query_fail_as_not_sampling(const TargetStatus *status, GError **error);
bool query_fail_as_probe(GError **error); /* turns its ProbeProblem into one of ours */
/* Waits a little for the collector to hand over all that has been sampled. */
void query_catch_up(Target *target);
/* By id, or by pid if that is unambiguous. The caller holds the result. */
Target *query_find_target(Registry *registry, const char *name, GError **error);
/* The same, but with no name it is the only JVM that is being profiled. */
Target *query_find_one_target(Registry *registry, const char *name, GError **error);
