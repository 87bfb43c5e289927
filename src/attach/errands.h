/* errands.h: asks the agent to do things in the JVM that take long. Its thread for those starts with the first.
 * Threads: any; one errand runs at a time. */
#pragma once

#include "attach/connection.h"

typedef struct Errands Errands;

Errands *errands_create(const Connection *connection);
/* Call before the connection is closed. It ends any errand that is running, and the agent restores all classes. */
void errands_close(Errands *errands);
Errands *errands_hold(Errands *errands); /* both accept NULL */
void errands_release(Errands *errands);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Errands, errands_release)

/* *argument goes with the request and comes back with the reply. If the JVM stands still for seconds, or works for
 * minutes, it hangs up on the agent.
 * The error's code is a jvmtiError, or 0 if the agent could not be asked. */
GBytes *errands_run(Errands *errands, Errand errand, uint64_t *argument, const void *data, size_t bytes,
                    GError **error);
void *errands_counters(Errands *errands); /* COUNTERS_BYTES of them, once an errand has run */
