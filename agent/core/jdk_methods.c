#include "agent/core/jdk_methods.h"

#include "agent/core/binder.h"
#include "agent/core/other_agents.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

#include <dlfcn.h>
#include <string.h>

/* Only before JDK 26 is a method's id the address of a pointer to it. */
static uintptr_t bound_function(jmethodID id)
{
    return kernel_word_sigsafe(kernel_word_sigsafe((uintptr_t)id) + agent.layout.native_function);
}

static bool is_of_a_stranger(uintptr_t function)
{
    Dl_info library;
    return function && dladdr((void *)function, &library) && !libjvm_contains(function) &&
           !strstr(library.dli_fname, "/libjava.so") && !other_agents_contain(function);
}

uint32_t jdk_method_wrap(JNIEnv *jni, JdkWrapper *wrapper)
{
    wrapper->original = (AnyFunction *)libjvm_function(wrapper->original_name);
    jclass class = (*jni)->FindClass(jni, wrapper->class_name);
    jmethodID id = class ? (*jni)->GetMethodID(jni, class, wrapper->name, wrapper->signature) : NULL;
    (*jni)->ExceptionClear(jni);
    if (!wrapper->original || !id)
        return SOURCE_STATE_UNSUPPORTED;
    uintptr_t function = (uintptr_t)wrapper->function;
    if (bound_function(id) != function && is_of_a_stranger(bound_function(id)))
        return SOURCE_STATE_TAKEN;
    JNINativeMethod method = { (char *)(uintptr_t)wrapper->name, (char *)(uintptr_t)wrapper->signature,
                               (void *)function };
    bool is_bound = binder_bind(jni, class, &method, 1);
    wrapper->is_proven = bound_function(id) == function;
    return is_bound ? SOURCE_STATE_ON : SOURCE_STATE_UNSUPPORTED;
}
