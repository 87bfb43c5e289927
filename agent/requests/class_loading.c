#include "agent/requests/class_loading.h"

#include "agent/requests/changed_classes.h"

#include <string.h>

static bool find_loader(JNIEnv *jni, uint64_t neighbour, jobject *loader)
{
    jclass class = changed_classes_find(jni, neighbour);
    jvmtiEnv *jvmti = changed_classes_environment();
    return class && (*jvmti)->GetClassLoader(jvmti, class, loader) == JVMTI_ERROR_NONE;
}

/* It is linked, since only then can it be changed. It is not initialised, for that would run the application's code. */
static jclass load(JNIEnv *jni, jobject loader, const char *name)
{
    jclass classes = (*jni)->FindClass(jni, "java/lang/Class");
    jmethodID for_name =
        classes ? (*jni)->GetStaticMethodID(jni, classes, "forName",
                                            "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;")
                : NULL;
    jmethodID linking =
        for_name ? (*jni)->GetMethodID(jni, classes, "getConstructors", "()[Ljava/lang/reflect/Constructor;") : NULL;
    jstring text = linking ? (*jni)->NewStringUTF(jni, name) : NULL;
    jclass class = text ? (*jni)->CallStaticObjectMethod(jni, classes, for_name, text, JNI_FALSE, loader) : NULL;
    if ((*jni)->ExceptionCheck(jni) || !class)
        return NULL;
    (*jni)->CallObjectMethod(jni, class, linking);
    return (*jni)->ExceptionCheck(jni) ? NULL : class;
}

jvmtiError class_loading_load(JNIEnv *jni, uint64_t neighbour, const char *name, Reply *reply)
{
    jobject loader;
    jclass class = find_loader(jni, neighbour, &loader) ? load(jni, loader, name) : NULL;
    reply->argument = class ? changed_classes_add(jni, class) : 0;
    return reply->argument ? JVMTI_ERROR_NONE : JVMTI_ERROR_INVALID_CLASS;
}

jvmtiError class_loading_define(JNIEnv *jni, uint64_t neighbour, const char *name_and_file, size_t bytes, Reply *reply)
{
    size_t name_bytes = strlen(name_and_file) + 1;
    jobject loader;
    if (!find_loader(jni, neighbour, &loader))
        return JVMTI_ERROR_INVALID_CLASS;
    if (bytes > name_bytes)
        (*jni)->DefineClass(jni, NULL, loader, (const jbyte *)name_and_file + name_bytes, (jsize)(bytes - name_bytes));
    (*jni)->ExceptionClear(jni); /* an earlier owner may have defined it */
    jclass class = load(jni, loader, name_and_file);
    jmethodID check = class ? (*jni)->GetStaticMethodID(jni, class, "check", "()Ljava/lang/String;") : NULL;
    jstring verdict = check ? (*jni)->CallStaticObjectMethod(jni, class, check) : NULL;
    if ((*jni)->ExceptionCheck(jni) || !check)
        return JVMTI_ERROR_INVALID_CLASS;
    const char *text = verdict ? (*jni)->GetStringUTFChars(jni, verdict, NULL) : NULL;
    if (text) {
        reply_append(reply, text, strlen(text));
        (*jni)->ReleaseStringUTFChars(jni, verdict, text);
        reply->argument = changed_classes_add(jni, class);
    }
    return JVMTI_ERROR_NONE;
}
