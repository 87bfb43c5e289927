/* jvm_worker.h: the daemon thread that brings the JVM's events in line with the wanted sources.
 * It lives as long as one ownership. Its calls may wait at a safepoint, so the listener never
 * waits for it. */
#pragma once
#include "load_options.h"

#include <stdbool.h>

/* Takes the JVMTI environment if there is none. The calling thread must be the JVM's. */
bool jvm_take_environment(void);
/* For a load at start-up: arranges that jvm_is_ready() turns true. */
void jvm_await_start(const LoadOptions *options);
void jvm_mark_ready(void);
bool jvm_is_ready(void);

bool jvm_worker_start(void);
void jvm_worker_wake(void); /* signal-safe */
/* The worker ends once the agent's state is closed. Returns whether it is gone. */
bool jvm_worker_reap(void);
/* Whether the threads that ran before the ownership have been taken in. */
bool jvm_worker_knows_threads(void);
