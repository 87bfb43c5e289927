/* alloc.h: samples allocations, through HotSpot's own sampler (JDK 11 and later). */
#pragma once
#include <jvmti.h>
#include <stdbool.h>
#include <stdint.h>

/* Worker only. Returns a SourceState. */
uint32_t alloc_switch(bool on);
/* The interval from which a thread that starts now draws its first sample. */
uint64_t alloc_interval_in_force(void);

void JNICALL alloc_on_sample(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass class, jlong size);
