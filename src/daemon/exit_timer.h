/* exit_timer.h: ends the process when it has been told to stop and a stuck thread keeps it from doing so.
 * Threads: the main one calls it. It has a thread of its own, which lasts as long as the process. */
#pragma once
#include <stdint.h>

/* Once in a process. The timeout runs from when signal_fd becomes readable, or from exit_timer_start(). */
void exit_timer_arm(int signal_fd, int64_t timeout);
void exit_timer_start(void);
