#include "agent/core/java_lookup.h"

#include <stddef.h>

static jclass classes;
static jobject unsafe;
static jmethodID for_name, needs_initialising, field_offset, array_offset, array_scale;

static bool has_thrown(JNIEnv *jni)
{
    bool thrown = (*jni)->ExceptionCheck(jni);
    if (thrown)
        (*jni)->ExceptionClear(jni);
    return thrown;
}

static jmethodID method_of(JNIEnv *jni, jclass class, const char *name, const char *type)
{
    jmethodID id = (*jni)->GetMethodID(jni, class, name, type);
    return has_thrown(jni) ? NULL : id;
}

jclass java_lookup_initialised(JNIEnv *jni, const char *name)
{
    jclass class = (*jni)->FindClass(jni, name);
    return has_thrown(jni) ? NULL : (*jni)->NewGlobalRef(jni, class);
}

bool java_lookup_prepare(JNIEnv *jni)
{
    if (unsafe)
        return true;
    jclass own = (*jni)->FindClass(jni, "jdk/internal/misc/Unsafe");
    jfieldID instance =
        has_thrown(jni) ? NULL : java_lookup_static(jni, own, "theUnsafe", "Ljdk/internal/misc/Unsafe;");
    if (!instance)
        return false;
    classes = classes ? classes : (*jni)->NewGlobalRef(jni, (*jni)->GetObjectClass(jni, own));
    for_name = classes ? (*jni)->GetStaticMethodID(jni, classes, "forName",
                                                   "(Ljava/lang/String;ZLjava/lang/ClassLoader;)Ljava/lang/Class;")
                       : NULL;
    if (has_thrown(jni) || !for_name)
        return false;
    needs_initialising = method_of(jni, own, "shouldBeInitialized", "(Ljava/lang/Class;)Z");
    field_offset = method_of(jni, own, "objectFieldOffset", "(Ljava/lang/Class;Ljava/lang/String;)J");
    /* The public forms of these have changed their types. */
    array_offset = method_of(jni, own, "arrayBaseOffset0", "(Ljava/lang/Class;)I");
    array_scale = method_of(jni, own, "arrayIndexScale0", "(Ljava/lang/Class;)I");
    if (needs_initialising && field_offset && array_offset && array_scale)
        unsafe = (*jni)->NewGlobalRef(jni, (*jni)->GetStaticObjectField(jni, own, instance));
    return unsafe != NULL;
}

jclass java_lookup_class(JNIEnv *jni, const char *name)
{
    jstring text = (*jni)->NewStringUTF(jni, name);
    jclass class = text ? (*jni)->CallStaticObjectMethod(jni, classes, for_name, text, JNI_FALSE, NULL) : NULL;
    jclass kept = has_thrown(jni) ? NULL : (*jni)->NewGlobalRef(jni, class);
    (*jni)->DeleteLocalRef(jni, class);
    (*jni)->DeleteLocalRef(jni, text);
    return kept;
}

bool java_lookup_is_initialised(JNIEnv *jni, jclass class)
{
    bool needs_it = !class || (*jni)->CallBooleanMethod(jni, unsafe, needs_initialising, class);
    return !has_thrown(jni) && !needs_it;
}

uint32_t java_lookup_offset(JNIEnv *jni, jclass class, const char *field)
{
    jstring text = class ? (*jni)->NewStringUTF(jni, field) : NULL;
    jlong offset = text ? (*jni)->CallLongMethod(jni, unsafe, field_offset, class, text) : 0;
    offset = has_thrown(jni) ? 0 : offset;
    (*jni)->DeleteLocalRef(jni, text);
    return (uint32_t)offset;
}

static uint32_t ask_about_array(JNIEnv *jni, jmethodID question, jclass class)
{
    jint answer = class ? (*jni)->CallIntMethod(jni, unsafe, question, class) : 0;
    return has_thrown(jni) ? 0 : (uint32_t)answer;
}

uint32_t java_lookup_elements(JNIEnv *jni, const char *array, uint32_t *element_bytes)
{
    jclass class = (*jni)->FindClass(jni, array);
    *element_bytes = ask_about_array(jni, array_scale, class);
    return ask_about_array(jni, array_offset, class);
}

jfieldID java_lookup_field(JNIEnv *jni, jclass class, const char *name, const char *type)
{
    jfieldID id = class ? (*jni)->GetFieldID(jni, class, name, type) : NULL;
    return has_thrown(jni) ? NULL : id;
}

jfieldID java_lookup_static(JNIEnv *jni, jclass class, const char *name, const char *type)
{
    jfieldID id = class ? (*jni)->GetStaticFieldID(jni, class, name, type) : NULL;
    return has_thrown(jni) ? NULL : id;
}
