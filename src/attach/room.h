/* room.h: whether a JVM's limits leave room for a visitor, and some to spare for the application. A JVM that cannot
 * start the thread that takes an attach request exits. The errors' codes are Refusals, and their messages do not
 * change while the cause lasts.
 * Threads: any; it keeps no state. */
#pragma once
#include "attach/process.h"

/* The threads that are still to start. The agent has its listener, its worker and one for requests. */
enum { THREADS_TO_SAMPLE = 2, THREADS_TO_LOAD = THREADS_TO_SAMPLE + 1, THREADS_TO_ATTACH = THREADS_TO_LOAD + 1 };

bool room_for_descriptors(const Process *process, GError **error);
/* root is the JVM's. It costs a few forks. */
bool room_for_threads(const Process *process, int root, unsigned threads, GError **error);
