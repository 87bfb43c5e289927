/* method_table.h: a profile's shown column, summed by the names of its frames. */
#pragma once

#include "profile/profile.h"

typedef struct {
    const char *name;
    int64_t self, total, base_self, base_total;
    guint last_row; /* plus one; a recursive method counts once in a stack */
} MethodSum;

GPtrArray *method_table_create(const Profile *profile);
/* The largest come first; in a comparison, those that have changed the most. */
void method_table_sort(GPtrArray *table, bool by_self);
