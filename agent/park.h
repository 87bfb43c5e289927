/* park.h: times waits for java.util.concurrent locks, by a wrapper around Unsafe.park.
 * The wrapper stays bound, because each binding leaks compiled code. While off, it only passes on. */
#pragma once
#include "protocol.h"

#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

void park_locate(const Configure *wanted); /* before the worker starts */
/* Worker only. Also notices when another agent has displaced the wrapper. Returns a SourceState. */
uint32_t park_switch(JNIEnv *jni, bool on);
