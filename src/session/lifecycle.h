/* lifecycle.h: one JVM from its discovery to its end: attach, sample, and attach again when the agent is lost. */
#pragma once
#include "session/context.h"
#include "session/target.h"

/* Needs a thread of its own. Returns when the JVM has exited, or on DESIRED_STOPPED. */
void lifecycle_run(const SessionContext *context, Target *target);
