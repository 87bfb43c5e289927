/* native.h: native frames, by libunwind over the copied stack and the process's own unwind tables.
 * Ownership: it owns the modules and libunwind's address space, and borrows the memory.
 * Threads: the JVM's.
 * Memory: 1,024 unwind rules and 64 KiB of the tables; see also modules.h and symbols.h. */
#pragma once
#include "unwind/walk.h"

typedef enum {
    NATIVE_REACHED_BOTTOM,
    NATIVE_REACHED_JAVA, /* generated code; the cursor is its frame */
    NATIVE_RAN_OUT,      /* of the copy, or of room for frames */
    NATIVE_LOST,
} NativeEnd;

/* The descriptors stay the caller's. */
Native *native_create(Memory *memory, int maps_fd, int root_fd);
void native_destroy(Native *native);
void native_start_batch(Native *native);
/* With from_caller, the running code is taken to have no frame, and the walk begins at its caller. */
NativeEnd native_walk(Native *native, Walk *walk, bool from_caller, Cursor *reached);
/* From a frame that has made a call, further down the stack. Only its pc, sp and fp are known. */
NativeEnd native_walk_from(Native *native, Walk *walk, Cursor frame, Cursor *reached);
/* NULL if no module has that address. It stands until the next batch. */
Frame *native_function_at(Native *native, uint64_t pc);
