/* holders.h: charges the time of the threads that wait for a lock to the stack of its holder. Time is cut into periods,
 * and one look at a random moment stands for each. The periods are the set interval while threads wait, and otherwise
 * about a second. Worker only. */
#pragma once
#include <jni.h>
#include <stdint.h>

/* Also answers a thread dump. Returns when it is due again. */
uint64_t holders_run(JNIEnv *jni, uint64_t now);
