/* park.h: tells waits for java.util.concurrent locks from other parks. */
#pragma once
#include <jvmti.h>

/* The signature of the lock for which that thread is parked, or NULL. JVMTI deallocates it. Worker only. */
char *park_awaited_lock(JNIEnv *jni, jthread thread);
