/* java_lookup.h: finds the JDK's classes and fields. Initialising one of them early could fix a setting that the
 * application has yet to make, so these never do that. They leave no exception.
 * Threads: the worker. Preparing needs JDK 11 or later. */
#pragma once
#include <jni.h>
#include <stdbool.h>
#include <stdint.h>

/* For a class that has been initialised, or may be. It is named as for FindClass, and needs no preparing. */
jclass java_lookup_initialised(JNIEnv *jni, const char *name);

bool java_lookup_prepare(JNIEnv *jni);
/* A global reference, or NULL. The name has dots. */
jclass java_lookup_class(JNIEnv *jni, const char *name);
bool java_lookup_is_initialised(JNIEnv *jni, jclass class);                /* accepts NULL */
uint32_t java_lookup_offset(JNIEnv *jni, jclass class, const char *field); /* or 0 */
/* Where the elements of an array of that class begin, and how long one is. The class is named as for FindClass. */
uint32_t java_lookup_elements(JNIEnv *jni, const char *array, uint32_t *element_bytes);

/* These are for an initialised class. NULL if there is none. */
jfieldID java_lookup_field(JNIEnv *jni, jclass class, const char *name, const char *type);
jfieldID java_lookup_static(JNIEnv *jni, jclass class, const char *name, const char *type);
