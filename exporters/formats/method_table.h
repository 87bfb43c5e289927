/* method_table.h: a profile's shown column, summed by the names of its frames.
 * Ownership: the caller frees the table, whose names point into the profile.
 * Threads: the one that has the profile.
 * Memory: taken from the profile's allowance. */
#pragma once

#include "model/profile.h"

typedef struct {
    const char *name;
    Estimate self, total;
    Estimate own;         /* self, and what the JDK and libraries do for it; only of the application's own methods */
    int64_t leads_to_own; /* of the total, where it is another's, and the application's own code runs above it */
    double ranks[2];      /* for sorting */
    bool is_own;
    guint last_row; /* plus one; a recursive method counts once in a stack */
} MethodSum;

typedef enum { METHOD_SELF, METHOD_TOTAL, METHOD_OWN } MethodValue;

GPtrArray *method_table_create(const Profile *profile);
/* The largest come first; in a comparison, the most significant changes. */
void method_table_sort(GPtrArray *table, const Profile *profile, MethodValue by);
const Estimate *method_sum_value(const MethodSum *sum, MethodValue value);
