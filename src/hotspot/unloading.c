#include "hotspot/unloading.h"

#include "base/clock.h"

/* No collection ends, and no class is defined after it, this soon after the counter has risen. */
#define CHECK_SPACING (100 * MICROSECOND)
#define CONSTANT_SPAN (3 * SECOND)

Unloading unloading_watch(Memory *memory, uint64_t counter)
{
    uint64_t count = memory_word(memory, counter);
    return (Unloading){ memory, counter, count, count, .noticed_at = INT64_MIN, .noticed_before = INT64_MIN };
}

static void check(Unloading *unloading)
{
    uint64_t count;
    unloading->checked_at = clock_now();
    if (!memory_read_afresh(unloading->memory, unloading->counter, &count, sizeof count) || count == unloading->count)
        return;
    unloading->count = count;
    unloading->noticed_before = unloading->noticed_at;
    unloading->noticed_at = clock_now();
}

void unloading_start_batch(Unloading *unloading)
{
    check(unloading);
    unloading->count_before_batch = unloading->count;
}

bool unloading_came_between(Unloading *unloading, int64_t read_at)
{
    if (read_at <= unloading->sample_time)
        return false;
    if (read_at - unloading->checked_at > CHECK_SPACING)
        check(unloading);
    return unloading->sample_time <= unloading->noticed_at;
}

bool unloading_is_constant(const Unloading *unloading)
{
    return unloading->noticed_before > unloading->checked_at - CONSTANT_SPAN;
}
