#include "hotspot/unloading.h"

#include "base/clock.h"

/* No collection ends, and no class is defined after it, this soon after the counter has risen. */
#define CHECK_SPACING (100 * MICROSECOND)

Unloading unloading_watch(Memory *memory, uint64_t counter)
{
    return (Unloading){ memory, counter, memory_word(memory, counter), .noticed_at = INT64_MIN };
}

void unloading_check(Unloading *unloading)
{
    uint64_t count;
    unloading->checked_at = clock_now();
    if (!memory_read_afresh(unloading->memory, unloading->counter, &count, sizeof count) || count == unloading->count)
        return;
    unloading->count = count;
    unloading->noticed_at = clock_now();
}

bool unloading_followed_sample(Unloading *unloading)
{
    if (clock_now() - unloading->checked_at > CHECK_SPACING)
        unloading_check(unloading);
    return unloading->sample_time <= unloading->noticed_at;
}
