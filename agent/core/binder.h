/* binder.h: binds a native method of a boot class, with no warning in the application's log. Any attached thread. */
#pragma once

#include <jni.h>
#include <stdbool.h>

bool binder_bind(JNIEnv *jni, jclass class, const JNINativeMethod *method);
