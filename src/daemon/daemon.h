/* daemon.h: puts the sidecar's parts together, and runs them until SIGTERM or SIGINT. Once in a process. */
#pragma once

#include "daemon/listen.h"
#include "daemon/registry.h"

typedef struct {
    const Settings *settings;
    bool settings_are_wrong;                            /* then no JVM is touched */
    Listener listener;                                  /* opened by the settings, unless it has a URL */
    bool (*is_done)(Registry *registry, void *context); /* asked a few times a second; may be NULL */
    void *context;
} Sidecar;

bool sidecar_run(const Sidecar *sidecar, GError **error);
