/* census.h: the wall ticks of virtual threads. Each samples a few of the unmounted ones at random, and weighs them for
 * all. Threads in a request have samples of their own to share, so that idle ones do not crowd them out, and those in a
 * slow request are looked at besides. The listener's ticks have the mounted ones. Worker only. */
#pragma once
#include <jvmti.h>
#include <stdbool.h>
#include <stdint.h>

/* For the start of an ownership. */
void census_forget(void);
/* Whether the application has made a virtual thread. */
bool census_is_needed(JNIEnv *jni);
bool census_is_virtual(JNIEnv *jni, jthread thread); /* once it is needed */
/* Once it is. Returns when to call it again. */
uint64_t census_run(JNIEnv *jni, uint64_t now);
