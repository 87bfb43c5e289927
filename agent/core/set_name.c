#include "agent/core/set_name.h"

#include "agent/core/java_threads.h"
#include "agent/core/jdk_methods.h"
#include "agent/core/jvmti_switch.h"
#include "agent/core/renames.h"
#include "agent/core/state.h"

enum { FIRST_JVMTI_WITH_SILENT_RENAMES = 19 };

typedef void JNICALL NamingFunction(JNIEnv *jni, jobject thread, jstring name);

static NamingFunction set_native_name;
static JdkWrapper wrapper = { "java/lang/Thread", "setNativeName", "(Ljava/lang/String;)V", "JVM_SetNativeThreadName",
                              (AnyFunction *)set_native_name };

static void JNICALL set_native_name(JNIEnv *jni, jobject thread, jstring text)
{
    if (state_knows_threads() && state_enter_sigsafe()) {
        ThreadSlot *slot = java_threads_find(jni, thread);
        if (slot)
            renames_announce(jni, slot, text);
        state_leave_sigsafe();
    }
    ((NamingFunction *)wrapper.original)(jni, thread, text);
}

void set_name_wrap(JNIEnv *jni)
{
    if (wrapper.original)
        return;
    jdk_method_wrap(jni, &wrapper);
    renames.all_reach_wrapper = jvmti_major_version() < FIRST_JVMTI_WITH_SILENT_RENAMES && wrapper.is_proven;
}
