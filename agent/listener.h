/* listener.h: the agent's socket, and the thread that serves it. One client at a time is the
 * owner; the others are told who that is. */
#pragma once
#include <stdbool.h>
#include <sys/types.h>

/* Root and the JVM's own user may always connect. */
bool listener_start(uid_t also_allowed);
