/* field_names.h: the field that JVMTI means by an index in a walk of the heap. The thread of the requests. */
#pragma once
#include <jvmti.h>
#include <stdbool.h>

/* Returns NULL unless that is a reference of the right kind. The caller deallocates the name. */
char *field_name_at(jvmtiEnv *jvmti, JNIEnv *jni, jclass class, jint index, bool is_static);
jint field_index_of(jvmtiEnv *jvmti, JNIEnv *jni, jclass class, const char *name); /* the first, or -1 */
