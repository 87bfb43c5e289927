/* set_name.h: a wrapper around the native part of Thread.setName, which tells renames.h of each new name.
 * It stays bound, and only passes on while there is no owner. */
#pragma once
#include <jni.h>

void set_name_wrap(JNIEnv *jni); /* worker only */
