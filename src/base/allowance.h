/* allowance.h: the memory that one piece of work may still take. Work that finds too little stops, and its result is
 * thrown away. NULL stands for no limit.
 * Threads: the one that does the work. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

typedef struct {
    size_t left;
    bool exceeded;
} Allowance;

static inline bool allowance_take(Allowance *allowance, size_t bytes)
{
    if (!allowance)
        return true;
    allowance->exceeded |= bytes > allowance->left;
    allowance->left -= allowance->exceeded ? 0 : bytes;
    return !allowance->exceeded;
}

static inline bool allowance_holds(Allowance *allowance)
{
    return allowance_take(allowance, 0);
}

/* For something that grows: takes what it has gained since *taken. */
static inline bool allowance_cover(Allowance *allowance, size_t *taken, size_t bytes)
{
    size_t gained = bytes > *taken ? bytes - *taken : 0;
    *taken += gained;
    return allowance_take(allowance, gained);
}
