/* library.h: the agent's binary, which is embedded in this one.
 * Threads: any; it keeps no state. */
#pragma once
#include "agent/protocol.h"

#include <glib.h>
#include <stdbool.h>

bool library_write(int fd);
/* Writes DIR/libsidelight.so under another name and renames it: a JVM may have the old file mapped. */
bool library_install(const char *directory, GError **error);
