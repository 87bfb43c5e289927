/* problem.h: why a request cannot be answered, as the code of its error. Pure functions. */
#pragma once
#include "base/error.h"
#include "session/target.h"

#define QUERY_ERROR ERROR_DOMAIN("query")

typedef enum {
    QUERY_BAD = 1,
    QUERY_NOT_FOUND,
    QUERY_CONFLICT,
    QUERY_TOO_MANY,
    QUERY_NO_JVM,
    QUERY_ABANDONED
} QueryProblem;

bool query_fail_as_not_sampling(const TargetStatus *status, GError **error);
bool query_fail_as_probe(GError **error); /* turns its ProbeProblem into one of ours */
