#include "agent/core/set_name.h"

#include "agent/core/binder.h"
#include "agent/core/java_threads.h"
#include "agent/core/jvmti_switch.h"
#include "agent/core/libjvm.h"
#include "agent/core/other_agents.h"
#include "agent/core/renames.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

enum { FIRST_JVMTI_WITH_SILENT_RENAMES = 19 };

typedef void JNICALL NamingFunction(JNIEnv *jni, jobject thread, jstring name);

static NamingFunction *jvm_set_native_name;

static void JNICALL set_native_name(JNIEnv *jni, jobject thread, jstring text)
{
    if (state_knows_threads() && state_enter_sigsafe()) {
        ThreadSlot *slot = java_threads_find(jni, thread);
        if (slot)
            renames_announce(jni, slot, text);
        state_leave_sigsafe();
    }
    jvm_set_native_name(jni, thread, text);
}

/* Only before JDK 26 is a method's id the address of a pointer to it. */
static uintptr_t bound_function(jmethodID id)
{
    uintptr_t method = kernel_word_sigsafe((uintptr_t)id);
    return kernel_word_sigsafe(method + agent.layout.native_function);
}

static bool is_wrapped_by_another(jmethodID id)
{
    uintptr_t function = bound_function(id);
    return function && !libjvm_contains(function) && !other_agents_contain(function);
}

void set_name_wrap(JNIEnv *jni)
{
    static char name[] = "setNativeName", signature[] = "(Ljava/lang/String;)V";
    if (jvm_set_native_name)
        return;
    jvm_set_native_name = (NamingFunction *)libjvm_function("JVM_SetNativeThreadName");
    jclass class = (*jni)->FindClass(jni, "java/lang/Thread");
    jmethodID id = class ? (*jni)->GetMethodID(jni, class, name, signature) : NULL;
    (*jni)->ExceptionClear(jni);
    if (!jvm_set_native_name || !id || is_wrapped_by_another(id))
        return;
    binder_bind(jni, class, &(JNINativeMethod){ name, signature, (void *)(uintptr_t)set_native_name }, 1);
    renames.all_reach_wrapper =
        jvmti_major_version() < FIRST_JVMTI_WITH_SILENT_RENAMES && bound_function(id) == (uintptr_t)set_native_name;
}
