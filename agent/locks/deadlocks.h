/* deadlocks.h: finds the cycles in a graph of locks. A graph is not of one instant, and a wait can time out, so a cycle
 * is a deadlock only once every look has seen it for three seconds.
 * Threads: the worker.
 * Memory: 32 cycles, each with a weak reference to one of its virtual threads. */
#pragma once
#include "agent/locks/lock_graph.h"

/* Puts the last look's cycles into a graph that has only a random part of the virtual threads. */
void deadlocks_follow(JNIEnv *jni, LockGraph *graph);
/* Numbers the locks of each deadlock, and returns how many threads are in them. */
uint32_t deadlocks_find(JNIEnv *jni, LockGraph *graph, uint64_t now);
void deadlocks_forget(JNIEnv *jni);
