/* counters.h: reads the JVM's performance counters. It never unmaps those, so an address that could be read once is
 * read directly from then on. Threads: any, after the listener has checked the layout. */
#pragma once
#include "agent/core/system.h"
#include "agent/protocol.h"

/* Clears the address if so many bytes cannot be read there. */
static inline void counter_check(uint64_t *address, size_t bytes)
{
    char copy[CAUSE_LIMIT];
    if (*address && (bytes > sizeof copy || kernel_copy_sigsafe(copy, *address, bytes) != bytes))
        *address = 0;
}

static inline uint64_t counter_read(uint64_t address)
{
    return address ? *(const volatile uint64_t *)address : 0;
}
