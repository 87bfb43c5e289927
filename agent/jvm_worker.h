/* jvm_worker.h: the daemon thread that brings the JVM's events in line with the wanted sources.
 * It lives as long as one ownership. Its calls may wait at a safepoint, so the listener never
 * waits for it. Threads: the listener. */
#pragma once
#include <stdbool.h>

bool jvm_worker_start(void);
/* An eventfd that the worker signals when it has taken in the threads, and when it ends. -1 if there is no worker. */
int jvm_worker_news(void);
/* For when the agent's state is closed. Returns whether the worker has gone, and every handler and callback has left.
 */
bool jvm_worker_reap(void);
