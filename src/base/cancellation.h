/* cancellation.h: what makes a wait pointless. It does not own its descriptors. Threads: any. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int socket;  /* whose peer may hang up; or -1 */
    int stop_fd; /* which may become readable; or -1 */
} Cancellation;

#define NO_CANCELLATION ((Cancellation){ -1, -1 })

/* Waits until fd is readable or the deadline has come. Returns false if it was cancelled. */
bool cancellation_await(Cancellation cancellation, int fd, int64_t deadline);

static inline bool cancellation_has_come(Cancellation cancellation)
{
    return !cancellation_await(cancellation, -1, 0);
}
