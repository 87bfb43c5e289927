/* The JVM warns unless the caller's caller belongs to the boot loader. So the binder's outer() calls its inner(), and
 * that binds. */
#include "binder.h"

#include <pthread.h>
#include <stdint.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static jclass binder_class, wanted_class;
static const JNINativeMethod *wanted_method;
static bool bound;

static void JNICALL inner(JNIEnv *jni, jclass binder)
{
    (void)binder;
    bound = (*jni)->RegisterNatives(jni, wanted_class, wanted_method, 1) == JNI_OK;
}

static void call_binder(JNIEnv *jni, const char *name)
{
    jmethodID method = (*jni)->GetStaticMethodID(jni, binder_class, name, "()V");
    if (method)
        (*jni)->CallStaticVoidMethod(jni, binder_class, method);
    (*jni)->ExceptionClear(jni);
}

static void JNICALL outer(JNIEnv *jni, jclass binder)
{
    (void)binder;
    call_binder(jni, "inner");
}

static void define_binder(JNIEnv *jni)
{
    /* final class sidelight.ParkBinder { private static native void outer(), inner(); } */
    static const char class_file[] = "\xca\xfe\xba\xbe\0\0\0\x34"
                                     "\0\x08" /* seven constants */
                                     "\x01\0\x14sidelight/ParkBinder\x07\0\x01"
                                     "\x01\0\x10java/lang/Object\x07\0\x03"
                                     "\x01\0\x05outer\x01\0\x05inner\x01\0\x03()V"
                                     "\0\x30\0\x02\0\x04\0\0\0\0" /* flags, names, no interface or field */
                                     "\0\x02\x01\x0a\0\x05\0\x07\0\0\x01\x0a\0\x06\0\x07\0\0" /* methods */
                                     "\0\0";
    static char outer_name[] = "outer", inner_name[] = "inner", signature[] = "()V";
    const JNINativeMethod methods[] = { { outer_name, signature, (void *)(uintptr_t)outer },
                                        { inner_name, signature, (void *)(uintptr_t)inner } };
    jclass class = (*jni)->DefineClass(jni, NULL, NULL, (const jbyte *)class_file, sizeof class_file - 1);
    if (class && (*jni)->RegisterNatives(jni, class, methods, 2) == JNI_OK)
        binder_class = (*jni)->NewGlobalRef(jni, class);
    (*jni)->ExceptionClear(jni);
}

bool binder_bind(JNIEnv *jni, jclass class, const JNINativeMethod *method)
{
    pthread_mutex_lock(&mutex);
    if (!binder_class)
        define_binder(jni);
    bound = false;
    wanted_method = method;
    wanted_class = binder_class ? (*jni)->NewGlobalRef(jni, class) : NULL;
    if (wanted_class) {
        call_binder(jni, "outer");
        (*jni)->DeleteGlobalRef(jni, wanted_class);
    }
    bool result = bound;
    pthread_mutex_unlock(&mutex);
    return result;
}
