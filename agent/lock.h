/* lock.h: weighs waits for locks, and times those for monitors. */
#pragma once
#include "capture.h"

#include <jvmti.h>

/* Ends a wait of the calling thread. Returns its slot if the wait is sampled, with its weight. */
ThreadSlot *lock_weigh_wait(JNIEnv *jni, Source source, uint64_t began, SampleFacts *facts);

/* Worker only. Returns a SourceState. */
uint32_t lock_switch_monitors(bool on);

void JNICALL lock_on_contended_enter(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject monitor);
void JNICALL lock_on_contended_entered(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject monitor);
