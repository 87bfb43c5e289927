/* shaping.h: which stacks a profile keeps, and what their frames are called.
 * Ownership: a Shaper holds the frames and stacks that it makes, and borrows the patterns and the allowance.
 * Threads: one for each Shaper.
 * Memory: taken from the allowance. */
#pragma once

#include "base/allowance.h"
#include "model/stack.h"

#include <glib.h>

typedef enum { GROUP_METHOD, GROUP_CLASS, GROUP_PACKAGE } Grouping;
typedef enum { MODE_ALL, MODE_USER, MODE_KERNEL } Mode;

/* All zeros change nothing. The patterns are those of text_matches(). */
typedef struct {
    GStrv include, exclude; /* a stack needs a frame of the first, if there are any, and none of the second */
    Grouping grouping;
    Mode mode;
    bool simple_names, signatures, annotate, no_native;
    uint32_t max_depth; /* if not 0, a deeper stack loses its root end to [truncated], which counts */
} Shaping;

typedef struct Shaper Shaper;

/* The patterns must outlive it. */
Shaper *shaper_create(const Shaping *shaping, Allowance *allowance);
void shaper_destroy(Shaper *shaper);
/* NO_STACK if the stack is left out. The result lives as long as both the shaper and the stack. */
StackId shaper_apply(Shaper *shaper, StackId stack);
/* Of the stacks that neither history keeps nor a shaper has made. Stacks cost nothing while history has them too. */
size_t stacks_unkept_memory(void);
