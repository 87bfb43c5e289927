#include "query/problem.h"

#include "base/error.h"

bool query_fail_as_not_sampling(const TargetStatus *status, GError **error)
{
    if (status->is_stored)
        return fail_with_code(error, QUERY_ERROR, QUERY_NO_JVM,
                              "only the history of JVM %d is here; ask with from, as in from=-1d",
                              status->resource->pid);
    if (status->state != TARGET_PAUSED)
        return fail_with_code(error, QUERY_ERROR, QUERY_NO_JVM, "JVM %d is not attached now; see /api/v1/targets",
                              status->resource->pid);
    return fail_with_code(error, QUERY_ERROR, QUERY_CONFLICT, "JVM %d is paused; resume it first",
                          status->resource->pid);
}

bool query_fail_as_probe(GError **error)
{
    static const QueryProblem problems[] = { [PROBE_BAD_SPEC] = QUERY_BAD,
                                             [PROBE_NO_MATCH] = QUERY_NOT_FOUND,
                                             [PROBE_CONFLICT] = QUERY_CONFLICT,
                                             [PROBE_NO_AGENT] = QUERY_NO_JVM };
    (*error)->code = (int)problems[error_code_in(*error, PROBE_ERROR, PROBE_NO_AGENT)];
    (*error)->domain = QUERY_ERROR;
    return false;
}
