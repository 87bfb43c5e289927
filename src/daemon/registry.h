/* registry.h: all JVMs that the sidecar knows, running and exited. Each running one has a worker thread.
 * Ownership: it holds the targets, joins their threads, and borrows the context.
 * Threads: the main one tends and stops it; any may list the targets and check its health. Its mutex guards only the
 * lists of targets.
 * Memory: 128 running JVMs, 128 exited ones, 128 that only history.dir has, and the pids of living JVMs past that
 * limit. */
#pragma once
#include "session/context.h"
#include "session/target.h"

typedef struct Registry Registry;

Registry *registry_create(const SessionContext *context);
/* Closes every open window, and lets the agents go. */
void registry_stop(Registry *registry);
void registry_destroy(Registry *registry);
/* Finds new JVMs, and forgets what is too old. Returns when to call it again, which is soon if their end is awaited. */
int64_t registry_tend(Registry *registry, bool may_attach, bool is_awaited);
/* Fails if registry_tend() is no longer called, or a JVM's thread has stopped sampling. */
bool registry_check_health(Registry *registry, GError **error);
bool registry_has_ended(const Registry *registry); /* there were JVMs, and all have exited */
GPtrArray *registry_targets(Registry *registry);   /* a target list, in the order of discovery */
