/* monitors.h: reads HotSpot's monitors, which may be freed at any time, through the kernel. Signal-safe.
 * Another thread's slot needs the table's lock. */
#pragma once
#include "agent/core/heap_reading.h"
#include "agent/core/threads.h"

/* An owner whose own stack of locked objects tells that it is the owner. */
enum { NO_OWNER = 0, ANONYMOUS_OWNER = 1 };

uintptr_t monitor_awaited_sigsafe(const ThreadSlot *slot); /* or 0 */
/* One of the above, a JavaThread, an address on its stack, or from JDK 24 on the id of a Java thread. */
uint64_t monitor_owner_sigsafe(uintptr_t monitor);
Reference monitor_object_sigsafe(uintptr_t monitor);
/* Whether the thread, or the virtual one that it runs, is that owner. The object matters for an anonymous one. */
bool monitor_is_owned_by_sigsafe(uint64_t owner, Reference object, const ThreadSlot *slot);
