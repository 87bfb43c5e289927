/* gc_calls.h: samples the callers of System.gc(), by a wrapper around Runtime.gc, so that a pause can name its own. */
#pragma once
#include <jni.h>
#include <stdint.h>

void gc_calls_wrap(JNIEnv *jni); /* worker only */
uint64_t gc_calls_latest(void);  /* the number of the last call; any thread */
