/* target_choice.h: which JVMs a request means. Errors have a QueryProblem.
 * Ownership: the caller holds each target that is returned or listed.
 * Threads: any; it keeps no state. */
#pragma once
#include "daemon/registry.h"
#include "query/query.h"

/* By id, or by pid if that is unambiguous or a running JVM's. */
Target *query_find_target(Registry *registry, const char *name, GError **error);
/* The same, but with no name it is the only JVM that is being profiled. */
Target *query_find_one_target(Registry *registry, const char *name, GError **error);
/* And if none is, the last that was. */
Target *query_find_one_or_last_target(Registry *registry, const char *name, GError **error);
/* These add to a target list those that have a recording. The base comes first, since the others leave it out. */
bool query_choose_base_targets(Registry *registry, const Query *query, GPtrArray *chosen, GError **error);
bool query_choose_targets(Registry *registry, const Query *query, GPtrArray *base, GPtrArray *chosen, GError **error);
