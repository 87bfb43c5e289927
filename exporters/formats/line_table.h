/* line_table.h: a profile's shown column by the lines of its Java methods. A line counts once in a stack.
 * Ownership: the caller frees the array, which borrows the profile's frames.
 * Threads: the one that has the profile.
 * Memory: taken from the profile's allowance. */
#pragma once

#include "model/profile.h"

typedef struct {
    const Frame *frame; /* one of those at that line */
    Estimate total;
    guint last_row; /* private */
} LineSum;

GArray *line_table_create(const Profile *profile); /* of LineSum */
