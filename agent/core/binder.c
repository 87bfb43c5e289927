/* The JVM warns unless two methods of the boot loader are on the stack. A class of our own could be that, but would get
 * into the JVM's class archives and break them. So this makes an array by reflection, and binds in the event for it. */
#include "agent/core/binder.h"

#include "agent/core/state.h"

#include <string.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static JNIEnv *_Atomic binding_thread;
static jclass wanted_class;
static const JNINativeMethod *wanted_methods;
static jint wanted_count;
static bool bound;

static void JNICALL on_object(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object, jclass class, jlong size)
{
    (void)thread, (void)object, (void)class, (void)size;
    jint frames = 0;
    if (jni != binding_thread || (*jvmti)->GetFrameCount(jvmti, NULL, &frames) != JVMTI_ERROR_NONE || frames < 2)
        return;
    binding_thread = NULL;
    bound = (*jni)->RegisterNatives(jni, wanted_class, wanted_methods, wanted_count) == JNI_OK;
    (*jni)->ExceptionClear(jni);
}

/* Compiled code makes an array of one dimension by itself, with no event. */
static void make_array(JNIEnv *jni)
{
    jclass array = (*jni)->FindClass(jni, "java/lang/reflect/Array");
    jclass element = array ? (*jni)->FindClass(jni, "java/lang/Object") : NULL;
    jmethodID make =
        element ? (*jni)->GetStaticMethodID(jni, array, "newInstance", "(Ljava/lang/Class;[I)Ljava/lang/Object;")
                : NULL;
    jintArray dimensions = make ? (*jni)->NewIntArray(jni, 1) : NULL;
    if (dimensions)
        (*jni)->CallStaticObjectMethod(jni, array, make, element, dimensions);
    (*jni)->ExceptionClear(jni);
}

static void bind_in_event(JNIEnv *jni)
{
    jvmtiEnv *jvmti;
    if ((*agent.vm)->GetEnv(agent.vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return;
    jvmtiEventCallbacks callbacks = { .VMObjectAlloc = on_object };
    static const jvmtiCapabilities capability = { .can_generate_vm_object_alloc_events = 1 };
    (*jvmti)->AddCapabilities(jvmti, &capability);
    (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, JVMTI_EVENT_VM_OBJECT_ALLOC, NULL);
    binding_thread = jni;
    make_array(jni);
    binding_thread = NULL;
    (*jvmti)->DisposeEnvironment(jvmti);
}

bool binder_bind(JNIEnv *jni, jclass class, const JNINativeMethod *methods, jint count)
{
    pthread_mutex_lock(&mutex);
    bound = false;
    wanted_methods = methods;
    wanted_count = count;
    wanted_class = (*jni)->NewGlobalRef(jni, class);
    if (wanted_class) {
        bind_in_event(jni);
        (*jni)->DeleteGlobalRef(jni, wanted_class);
    }
    bool result = bound;
    pthread_mutex_unlock(&mutex);
    return result;
}

jclass boot_class_define(JNIEnv *jni, const char *name_and_file, size_t bytes)
{
    size_t name_bytes = strlen(name_and_file) + 1;
    if (name_bytes > bytes)
        return NULL;
    jclass class = (*jni)->DefineClass(jni, name_and_file, NULL, (const jbyte *)name_and_file + name_bytes,
                                       (jsize)(bytes - name_bytes));
    (*jni)->ExceptionClear(jni);
    return class ? class : (*jni)->FindClass(jni, name_and_file);
}
