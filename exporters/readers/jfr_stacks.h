/* jfr_stacks.h: turns the stacks, classes and threads of one chunk into ours, each only once.
 * Ownership: it borrows the chunk, and holds what it has made.
 * Threads: one at a time.
 * Memory: an entry for each constant that is used. */
#pragma once

#include "exporters/readers/jfr_chunk.h"
#include "model/label_set.h"

typedef struct JfrStacks JfrStacks;

JfrStacks *jfr_stacks_create(JfrChunk *chunk);
void jfr_stacks_destroy(JfrStacks *stacks);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(JfrStacks, jfr_stacks_destroy)

/* The caller holds these. The leaf is the class or the method in that field of the event, if it has one. */
StackId jfr_stacks_of_event(JfrStacks *stacks, JfrValue event, const char *leaf_field);
LabelSet jfr_stacks_thread(JfrStacks *stacks, JfrValue thread);
