/* requests.h: a daemon thread that does what the owner asks of the JVM, one thing at a time. It exists only once the
 * owner has a request, and nothing else ever waits for it.
 * Threads: the listener. Memory: one request and its reply, of up to AGENT_REQUEST_BYTE_LIMIT each. */
#pragma once

#include "agent/protocol.h"

#include <stdbool.h>

/* Takes the descriptors, unless it fails. The last owner's classes are restored before the first request is read. */
bool requests_start(const int descriptors[REQUEST_DESCRIPTORS]);
void requests_stop(void);
