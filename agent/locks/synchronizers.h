/* synchronizers.h: reads the state of java.util.concurrent's exclusive locks. What it returns is a local reference, or
 * NULL. Worker only. */
#pragma once
#include "agent/events/running_holders.h"

#include <jvmti.h>

bool synchronizers_prepare(JNIEnv *jni);
/* The lock that a thread is parked for. Sets *retakes if it has been signalled in Condition.await, and is still in that
 * park: nothing else tells of such a wait. */
jobject synchronizer_awaited(JNIEnv *jni, jthread thread, bool *retakes);
jthread synchronizer_owner(JNIEnv *jni, jobject synchronizer);
/* Fills in what a signal handler needs to find the owner. Fails until that has once led to the true id. */
bool synchronizer_locate(jobject synchronizer, uint64_t owner_id, HeldLock *lock);
/* A number that stays the same for as long as that thread's present wait lasts. 0 if it is not in the queue. */
uint32_t synchronizer_wait_id(JNIEnv *jni, jobject synchronizer, uint64_t thread_id);
