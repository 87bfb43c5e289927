/* lookup.h: finds the windows that answer a query: in history, on disk, in the recordings and in collections.
 * Errors have a QueryProblem.
 * Ownership: a result holds its targets and windows, and borrows the daemon and the query.
 * Threads: any but a JVM's own, for which it may wait; one for each QueryResult.
 * Memory: a reader's open window for each JVM while it waits; then copies and cuts of windows, and the allowance. */
#pragma once
#include "daemon/daemon.h"
#include "daemon/target_choice.h"

typedef struct QueryResult QueryResult;

/* This is the part that waits. The query must outlive the result. */
QueryResult *query_find(const Daemon *daemon, const Query *query, Cancellation cancellation, GError **error);
/* These are the parts that take memory. Call one of them, once. */
const GPtrArray *query_result_gather_windows(QueryResult *result, GError **error);
Profile *query_result_build_profile(QueryResult *result, Allowance *allowance, GError **error);
const GPtrArray *query_result_targets(const QueryResult *result);
void query_result_destroy(QueryResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QueryResult, query_result_destroy)

/* Waits a little for a JVM's thread to hand over all that has been sampled until now. */
void query_catch_up(Target *target, Cancellation cancellation);
