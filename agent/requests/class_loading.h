/* class_loading.h: loads and defines classes in the loader of another. Threads: that of the requests. */
#pragma once

#include "agent/requests/reply.h"

#include <jvmti.h>

/* As the requests in protocol.h. Names have dots. */
jvmtiError class_loading_load(JNIEnv *jni, uint64_t neighbour, const char *name, Reply *reply);
jvmtiError class_loading_define(JNIEnv *jni, uint64_t neighbour, const char *name_and_file, size_t bytes, Reply *reply);
