/* temporary_sidecar.h: a sidecar that a command starts for a JVM that has none. It samples only what is asked for, and
 * runs while a command holds a lease on it, or while it keeps what `start` has collected. Between those it lets the
 * agent go. A lease is a descriptor. Both functions return one, or -1, and set the URL, which the caller frees. */
#pragma once

#include "attach/process.h"

/* For a process that is gone, give its pid and a directory of -1. */
int temporary_sidecar_find(const Process *process, char **url);
/* flags are settings. The caller must have no threads. */
int temporary_sidecar_start(const Process *process, char **flags, char **url, GError **error);
