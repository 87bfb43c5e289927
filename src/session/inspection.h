/* inspection.h: all that it takes to walk the stacks of a JVM whose agent has let us in.
 * Ownership: it owns the memory's cache, the Hotspot and the walker, and borrows the connection's descriptors.
 * Threads: the JVM's.
 * Memory: see hotspot/hotspot.h and unwind/walker.h. */
#pragma once
#include "attach/connection.h"
#include "unwind/walker.h"

/* Left with the agent until the search for older code is done, in case this sidecar dies first. */
#define MEMO_UNFINISHED UINT64_MAX

typedef struct {
    Memory *memory;
    Hotspot *vm;
    Walker *walker;
    uint64_t debug_flag;        /* for the agent to switch on, or 0 */
    const char *archiving_flag; /* as vm_archiving_flag() */
    bool inlining_switched_off;
    bool switched_on_late; /* the flag is on, by an agent that came at some time after the start */
} Inspection;

/* The error's code is a Refusal. Close it even after a failure. */
bool inspection_open(Inspection *inspection, const Connection *connection, uint32_t max_depth, GError **error);
void inspection_close(Inspection *inspection);
void inspection_locate_unsafe(const Inspection *inspection, Configure *configure);
void inspection_describe_heap(const Inspection *inspection, Configure *configure);
/* Call once the agent has switched the flag on. Returns the memo that lets later owners know the same. */
uint64_t inspection_find_older_code(Inspection *inspection, uint64_t memo);
