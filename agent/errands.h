/* errands.h: a daemon thread that does what the owner asks of the JVM, one thing at a time. It exists only once the
 * owner has an errand, and nothing else ever waits for it. Listener only. */
#pragma once

#include "protocol.h"

#include <stdbool.h>

/* Takes the descriptors, unless it fails, as it does while the last owner's classes are being restored. */
bool errands_start(const int descriptors[ERRAND_DESCRIPTORS]);
void errands_stop(void);
