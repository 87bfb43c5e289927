/* identity.h: who a JVM is: its id, its service name and the attributes of its resource.
 * Threads: any; it keeps no state. The caller releases the results. */
#pragma once
#include "attach/connection.h"
#include "attach/launch.h"
#include "config/settings.h"
#include "hotspot/layout.h"
#include "model/window.h"

/* The same for every sidecar that sees this run of the process. The caller frees it. */
char *identity_of_process(const Process *process);
/* connection, memory and layout are NULL for a JVM that is not attached. */
Resource *identity_describe(const Settings *settings, const Process *process, const Launch *launch,
                            const Connection *connection, Memory *memory, const Layout *layout);
/* The attributes of the sidecar's own resource. */
GArray *identity_of_sidecar(const Settings *settings);
