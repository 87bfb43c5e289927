#include "base/clock.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <time.h>

#define CLOCK_STEP (250 * MILLISECOND)

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

int64_t clock_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t clock_process_cpu(void)
{
    return read_clock(CLOCK_PROCESS_CPUTIME_ID);
}

int64_t clock_thread_cpu(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

static int64_t unix_offset(void)
{
    static _Atomic int64_t offset;
    int64_t before = clock_now();
    int64_t measured = read_clock(CLOCK_REALTIME) - before;
    bool undisturbed = clock_now() - before < MILLISECOND;
    if (offset == 0 || (undisturbed && ABS(measured - offset) > CLOCK_STEP))
        offset = whole_milliseconds(measured);
    return offset;
}

int64_t clock_to_unix(int64_t time)
{
    return time + unix_offset();
}

int64_t clock_from_unix(int64_t unix_time)
{
    return unix_time - unix_offset();
}

int clock_milliseconds_until(int64_t time)
{
    int64_t left = time - clock_now();
    return (int)((CLAMP(left, 0, HOUR) + MILLISECOND - 1) / MILLISECOND);
}
