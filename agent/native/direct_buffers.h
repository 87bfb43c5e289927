/* direct_buffers.h: tells the sidecar the JDK's own count of the bytes in direct buffers. The worker. */
#pragma once
#include <jni.h>

void direct_buffers_report(JNIEnv *jni);
