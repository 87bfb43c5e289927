/* other_agents.h: tells the code of Sidelight's other versions from that of strangers. After an upgrade such an agent
 * lies dormant in the JVM, and its wrappers and handlers give way to ours. Threads: any; not signal-safe. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Also true for this agent's own code. */
bool other_agents_contain(uintptr_t function);
