/* supervisor.h: runs work in a child process, and again whenever that dies. The caller must have no threads. */
#pragma once

enum { SUPERVISOR_RESTART = 75 }; /* the status with which work asks for a new start */

/* Returns 0 once the work has returned 0, or has been stopped by SIGTERM or SIGINT. */
int supervisor_run(int (*work)(void *context), void *context);
