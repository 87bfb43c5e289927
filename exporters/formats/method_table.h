/* method_table.h: a profile's shown column, summed by the names of its frames.
 * Ownership: the caller frees the table, whose names point into the profile.
 * Threads: the one that has the profile.
 * Memory: taken from the profile's allowance. */
#pragma once

#include "model/profile.h"

typedef struct {
    const char *name;
    Estimate self, total;
    double ranks[2]; /* for sorting */
    guint last_row;  /* plus one; a recursive method counts once in a stack */
} MethodSum;

GPtrArray *method_table_create(const Profile *profile);
/* The largest come first; in a comparison, the most significant changes. */
void method_table_sort(GPtrArray *table, const Profile *profile, bool by_self);
