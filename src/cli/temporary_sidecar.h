/* temporary_sidecar.h: a sidecar that a command starts for a JVM that has none. It samples only what is asked for,
 * and detaches from the agent in between. It runs while it keeps what `start` has collected, or while a command
 * holds a lease on it: an open socket, which closes however the command ends.
 * Ownership: both functions return a lease or -1, and set the URL. The caller closes the one and frees the other.
 * Threads: the command's only thread.
 * Memory: it grants at most 64 leases, and keeps 128 MiB of history. */
#pragma once

#include "attach/process.h"

/* For a process that is gone, give its pid and a directory of -1. */
int temporary_sidecar_find(const Process *process, char **url);
/* flags are settings. The caller must have no threads. */
int temporary_sidecar_start(const Process *process, char **flags, bool samples_at_once, char **url, GError **error);
