/* alloc.h: samples allocations, through HotSpot's own sampler (JDK 11 and later). */
#pragma once
#include "threads.h"

#include <jvmti.h>
#include <stdbool.h>
#include <stdint.h>

/* Worker only, before it has sampled. */
void alloc_prepare(JNIEnv *jni);
/* Worker only. Returns a SourceState. */
uint32_t alloc_switch(bool on);
/* The interval from which a thread that starts now draws its first sample. */
uint64_t alloc_interval_in_force(void);

void alloc_thread_started(JNIEnv *jni, ThreadSlot *slot);
void JNICALL alloc_on_sample(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass class, jlong size);
