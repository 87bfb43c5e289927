/* thread_name.h: a name that is changed under the thread table's lock, and that a signal handler reads with none.
 * A writer fills the spare copy and then turns the two round, so a reader never waits for one. */
#pragma once
#include "agent/protocol.h"

#include <stdbool.h>
#include <string.h>

typedef struct {
    _Atomic uint32_t version; /* odd while the spare copy is being filled */
    char copies[2][THREAD_NAME_LIMIT];
} ThreadName;

/* Returns the version of what it has copied. */
static inline uint32_t thread_name_get_sigsafe(const ThreadName *name, char text[THREAD_NAME_LIMIT])
{
    for (;;) {
        uint32_t version = name->version & ~1U;
        memcpy(text, name->copies[version / 2 % 2], THREAD_NAME_LIMIT);
        atomic_thread_fence(memory_order_acquire);
        if ((name->version & ~1U) == version)
            return version;
    }
}

/* Fails if another writer has come since that version, for its text may be newer. */
static inline bool thread_name_set(ThreadName *name, uint32_t version, const char text[THREAD_NAME_LIMIT])
{
    version &= ~1U;
    if (!atomic_compare_exchange_strong(&name->version, &version, version + 1))
        return false;
    atomic_thread_fence(memory_order_release);
    memcpy(name->copies[(version / 2 + 1) % 2], text, THREAD_NAME_LIMIT);
    name->version = version + 2;
    return true;
}
