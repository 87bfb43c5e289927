/* lifecycle.h: one JVM from its discovery to its end: attach, sample, and attach again when the agent is lost.
 * Ownership: it borrows the context and the target, and owns each connection.
 * Threads: this is what the JVM's thread runs. */
#pragma once
#include "session/context.h"
#include "session/target.h"

/* Needs a thread of its own. Returns when the JVM has exited, or on DESIRED_STOPPED. */
void lifecycle_run(const SessionContext *context, Target *target);
