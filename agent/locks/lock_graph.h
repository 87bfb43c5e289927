/* lock_graph.h: who waits for which lock at one moment, and who holds it. It takes no safepoint, so the threads are
 * seen one after the other, and each fact may be out of date by the next.
 * Ownership: a graph has global references until it is cleared.
 * Threads: the worker.
 * Memory: AWAITED_LOCK_LIMIT locks, and the first 1,024 waiters. */
#pragma once
#include "agent/locks/java_thread.h"

enum { WAITER_LIMIT = 1024 };

typedef struct {
    uintptr_t monitor; /* or 0 */
    jobject synchronizer;
    double waiters; /* more than were seen, where a random part of the virtual threads stands for all */
    JavaThread holder;
    bool is_held; /* if so with no holder, it is not known who that is */
    AwaitedLock told;
} GraphLock;

typedef struct {
    JavaThread thread;
    double stands_for;
    bool retakes; /* as in synchronizers.h. Only then does a virtual one have its object */
    LockWaiter told;
} GraphWaiter;

typedef struct {
    GraphLock locks[AWAITED_LOCK_LIMIT];
    GraphWaiter waiters[WAITER_LIMIT];
    uint32_t lock_count, waiter_count;
    double unlisted; /* waiters for the locks past the limit */
} LockGraph;

/* Looks at all platform threads, and at virtual ones as java_thread_visit_virtual() does. */
void lock_graph_find_waiters(JNIEnv *jni, LockGraph *graph, double virtual_threads);
/* Adds a virtual thread's wait, with no weight, if the look has passed it over. */
void lock_graph_follow(JNIEnv *jni, LockGraph *graph, jthread thread);
/* Also follows the holders. */
void lock_graph_find_holders(JNIEnv *jni, LockGraph *graph);
void lock_graph_clear(JNIEnv *jni, LockGraph *graph);

StillHolds graph_lock_has_same_holder; /* of a GraphLock */
void graph_lock_find_holder(JNIEnv *jni, GraphLock *lock);
