/* follower.h: makes a JVM tell of its requests. It finds the tracer, and has it hooked whole or not at all, and it
 * keeps the listed methods within probes.budget.
 * Ownership: it owns the hooks, and borrows the settings, the channel to the agent and the classes.
 * Threads: those of the prober, under its work lock. Any may read the status.
 * Memory: an entry for each loaded copy of a tracer. */
#pragma once

#include "config/settings.h"
#include "probes/classes.h"

typedef enum { SPANS_OFF, SPANS_WAITING, SPANS_ACTIVE, SPANS_UNAVAILABLE } SpansState;

typedef struct {
    SpansState state;
    const char *tracer; /* the name of the one that was found, or NULL */
    char message[512];
} SpansStatus;

typedef struct Follower Follower;

Follower *follower_create(const Settings *settings, int pid);
void follower_destroy(Follower *follower);
SpanHooks *follower_hooks(Follower *follower);
SpansStatus follower_status(Follower *follower);

/* Once the agent's probes have been started. From then on the lists have the classes that it needs. */
bool follower_start(Follower *follower, AgentRequests *agent_requests, Classes *classes, bool modular, GError **error);
void follower_refuse(Follower *follower, const char *why); /* for good, in place of that */
/* Between a list and its plan. Returns whether it has changed the hooks. It may list the classes again. */
bool follower_find_tracer(Follower *follower);
/* After the classes have been changed. Returns whether it has taken hooks away, which must then be applied. */
bool follower_review(Follower *follower);
/* The same if the listed methods have cost more than is allowed since the last time. */
bool follower_enforce_budget(Follower *follower, int64_t allowed);
/* Whether it wants the classes listed again, even if none has been loaded. */
bool follower_awaits_tracer(const Follower *follower);
