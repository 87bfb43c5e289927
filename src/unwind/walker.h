/* walker.h: turns a capture into a stack. It is a function of the capture and of the memory behind the Hotspot, and
 * trusts neither. It never invents a frame: what it cannot prove, it marks.
 * Ownership: it owns the native unwinder, and borrows the Hotspot.
 * Threads: the JVM's.
 * Memory: room for the frames of one stack; see native.h for the rest. */
#pragma once
#include "model/stack.h"
#include "unwind/walk.h"

typedef struct Walker Walker;

typedef struct {
    StackId stack; /* the caller holds it */
    WalkOutcome outcome;
    bool in_compiled_code, in_older_code;
    const char *pinning_method; /* if the capture asks for it, or NULL. It stands until the next batch */
} WalkResult;

/* The descriptors, of the JVM's maps and root, stay the caller's. */
Walker *walker_create(Hotspot *vm, int maps_fd, int root_fd, uint32_t max_depth);
void walker_destroy(Walker *walker);
/* Call before each batch of captures, after all of them were made. */
void walker_start_batch(Walker *walker);
/* leaf, if not NULL, goes on top of the stack. */
WalkResult walker_walk(Walker *walker, const Capture *capture, Frame *leaf);
/* The name of the native function that has that address, or NULL. It stands until the next batch. */
const char *walker_function_at(Walker *walker, uint64_t pc);
