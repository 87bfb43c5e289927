/* jvm_life.h: the agent's JVMTI environment, and its events of the JVM's start and end, its threads and its
 * collections. Threads: any, unless a function says otherwise. */
#pragma once
#include "agent/load_options.h"

#include <stdbool.h>

/* Takes the JVMTI environment if there is none. The calling thread must be the JVM's. */
bool jvm_take_environment(void);
/* For a load at start-up: arranges that jvm_is_ready() turns true. */
void jvm_await_start(const LoadOptions *options);
void jvm_mark_ready(void);
bool jvm_is_ready(void);
/* Lets an application go on whose start has been waiting for a sidecar. */
void jvm_mark_sampled(void);
/* Worker only. The end of a thread is heard only while agent.hears_thread_ends holds. */
void jvm_switch_life_events(bool on);
void jvm_await_exit(void);          /* for while there is no environment. Worker only */
bool jvm_has_virtual_threads(void); /* whether it can have; the calling thread must be the JVM's */
/* Wakes the reader if classes have been unloaded, since it doubts all samples from before it has seen that. Some
 * collectors unload between their pauses, so the listener calls this too. */
void jvm_announce_unloading(void);
