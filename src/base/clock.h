/* clock.h: all times are monotonic nanoseconds until they are shown, so a stepped clock breaks no window.
 * Threads: any. Its only state is the wall clock's offset, which is atomic. */
#pragma once
#include <stdint.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND (1000 * MICROSECOND)
#define SECOND (1000 * MILLISECOND)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)

int64_t clock_now(void);
int64_t clock_process_cpu(void);
int64_t clock_thread_cpu(void);
/* Whole milliseconds stay whole, so that a boundary survives being printed and read back. */
int64_t clock_to_unix(int64_t time);
int64_t clock_from_unix(int64_t unix_time);

static inline int64_t whole_milliseconds(int64_t time)
{
    return time / MILLISECOND * MILLISECOND;
}

static inline double in_seconds(int64_t nanoseconds)
{
    return (double)nanoseconds / (double)SECOND;
}

/* For poll(): rounded up, and never negative. */
int clock_milliseconds_until(int64_t time);
