/* churn.h: before JDK 24, each new virtual thread costs some microseconds more while any of JVMTI's events for single
 * threads is on, as those for allocations, monitors, classes and the ends of threads are. At a low rate that is counted
 * as the agent's cost. At a high one those events are switched off, until a minute has been calm. Worker only. */
#pragma once
#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

/* Whether this JVM has that cost. */
bool churn_matters(JNIEnv *jni);
/* For the start of an ownership. */
void churn_forget(void);
/* Once virtual threads are in use. Returns whether the events must be off. */
bool churn_is_high(JNIEnv *jni, uint64_t now);
uint64_t churn_next_id(JNIEnv *jni); /* that a thread will get, or 0 */
