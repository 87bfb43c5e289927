/* class_key.h: a number that an object shares with all others of its class, until the collector's next pause.
 * Threads: any that may make JNI calls. */
#pragma once
#include <jni.h>
#include <stdint.h>

/* Worker only, and before the first key is asked for. Keys from before and after it do not go together. */
void class_key_prepare(JNIEnv *jni);
/* It has at most 48 bits. A local reference may be left behind. */
uint64_t class_key_of(JNIEnv *jni, jobject object);
