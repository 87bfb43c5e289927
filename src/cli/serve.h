/* serve.h: the sidecar, from its flags and its environment.
 * Threads: the process's only thread, since it may fork. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What `run` and its sidecar tell each other, in memory that they share. */
typedef struct {
    int pid;                          /* of `run`. If the settings name no JVMs, its descendants are profiled */
    _Atomic bool command_has_ended;   /* then no sidecar needs to start */
    _Atomic bool settings_are_read;   /* and whatever is wrong with them has been logged */
    _Atomic int64_t shutdown_timeout; /* from then on */
} Wrapper;

/* Outlives crashes and wrong settings, as with keep-alive. Returns the exit status. */
int serve_beside(char **flags, Wrapper *wrapper);
