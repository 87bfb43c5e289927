/* session.h: samples one JVM for as long as its agent is ours: drains the buffer, rotates the windows, and keeps the
 * agent told of what is wanted.
 * Ownership: it borrows its arguments. The recording and the prober stay with the target afterwards.
 * Threads: the JVM's.
 * Memory: the mapped frame buffer, and the caches of the inspection and the decoder. */
#pragma once
#include "attach/connection.h"
#include "attach/launch.h"
#include "session/context.h"
#include "session/target.h"

/* Returns when the agent has hung up, or the target is to be let go. Fails, with a Refusal, only at its start. */
bool session_run(const SessionContext *context, Target *target, const Launch *launch, const Connection *connection,
                 GError **error);
