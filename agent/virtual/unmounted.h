/* unmounted.h: samples one virtual thread that has no carrier. Worker only, once virtual threads are in use. */
#pragma once
#include "agent/core/capture.h"

#include <jvmti.h>

/* The class must be initialised. */
bool unmounted_prepare(JNIEnv *jni, jclass virtual_thread);
/* Returns false if it has not been sampled, since it runs or has ended. With names_lock, the sample has the class of
 * the lock that the thread waits for, if it does. */
bool unmounted_sample(JNIEnv *jni, jthread thread, SampleFacts facts, bool names_lock);
/* The same with no lock's class, and only if that still holds once the stack has been copied. */
typedef bool StillHolds(JNIEnv *jni, const void *context);
bool unmounted_sample_if(JNIEnv *jni, jthread thread, SampleFacts facts, StillHolds *holds, const void *context);
bool unmounted_is_blocked(JNIEnv *jni, jthread thread); /* by a monitor */
/* Whether it has taken that object's monitor with it, from before anybody else wanted that. */
bool unmounted_has_locked(JNIEnv *jni, jthread thread, Reference object);
jthread unmounted_carrier(JNIEnv *jni, jthread thread); /* or NULL */
