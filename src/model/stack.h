/* stack.h: each distinct stack exists once in the process, as a node whose parent is its caller.
 * Ownership: a node is reference-counted, and holds its caller and its frame.
 * Threads: any. Nodes never move or change, so the holder of a stack walks it with no lock. One mutex guards the
 * rest, and is taken before that of the frames.
 * Memory: a node lives while it is held, and is then reused. History lets go of windows to keep the sum in bounds. */
#pragma once
#include "model/frame.h"

typedef uint32_t StackId;
enum { NO_STACK = 0 };

/* The caller holds what these return. frames has the leaf first. */
StackId stack_intern(Frame *const *frames, size_t depth);
StackId stack_intern_measured(Frame *const *frames, size_t depth, size_t *new_bytes); /* adds to *new_bytes */
StackId stack_extend(StackId caller, Frame *leaf);
StackId stack_of_mark(Mark mark);
StackId stack_hold(StackId stack);
void stack_release(StackId stack);
void stack_release_element(void *stack); /* for a table that keeps ids as pointers */
/* Releases *held, and leaves a hold on stack there. */
void stack_replace(StackId *held, StackId stack);

const Frame *stack_leaf(StackId stack);
StackId stack_caller(StackId stack);
uint64_t stack_identity(StackId stack); /* of its frames' identities */

/* Pins mark the nodes that running totals keep for a JVM's whole life. Pinning fails, and changes
 * nothing, if it would take the memory of all pinned nodes past the limit. */
bool stack_pin(StackId stack, size_t limit);
void stack_unpin(StackId stack);
size_t stacks_memory(void);

/* Keeping marks what history and the open windows hold, so that their memory is known apart from what readers hold.
 * The caller holds the stack meanwhile. */
void stack_keep(StackId stack);
void stack_unkeep(StackId stack);
size_t stacks_kept_memory(void);
