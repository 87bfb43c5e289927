/* classes.h: rewrites the classes of a JVM, so that they have the probes that the registry's sets want, and the span
 * hooks.
 * Ownership: it borrows the registry, the hooks and the channel to the agent, and keeps a copy of each class that
 * matches.
 * Threads: one at a time, which must not hold the registry's mutex.
 * Memory: at most twice CHANGED_CLASS_LIMIT classes, and PROBED_METHOD_LIMIT probed methods. */
#pragma once

#include "attach/agent_requests.h"
#include "probes/probe_registry.h"
#include "probes/span_hooks.h"

enum { PROBED_METHOD_LIMIT = 1000 };

typedef struct Classes Classes;

Classes *classes_create(AgentRequests *agent_requests, ProbeRegistry *registry, SpanHooks *hooks);
void classes_destroy(Classes *classes);

/* Says that the sets have changed, so that every class is looked at again. */
void classes_invalidate(Classes *classes);
/* These are for the signatures of more classes to list, each ended by a zero. It borrows them. */
void classes_watch(Classes *classes, const GString *patterns);
/* Finds those, and the classes that the active sets and the listed methods can match. Sets *overflowed if there are too
 * many to keep. */
bool classes_list(Classes *classes, bool *overflowed, GError **error);
/* Rewrites them, which gives the sets their results and notes, but changes nothing in the JVM. Returns false if the
 * methods were too many. */
bool classes_plan(Classes *classes);
bool classes_apply(Classes *classes, GError **error);

/* The ids of the listed classes of that name, which has slashes. */
GArray *classes_named(const Classes *classes, const char *name);
/* As the JVM would have it without us, or NULL. It stands until the next list. */
const ClassFile *classes_original(Classes *classes, uint64_t id);
