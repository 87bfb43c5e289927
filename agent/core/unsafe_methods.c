#include "agent/core/unsafe_methods.h"

#include "agent/core/binder.h"
#include "agent/core/java_lookup.h"
#include "agent/core/libjvm.h"
#include "agent/core/other_agents.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

#include <string.h>

/* A visiting profiler may put the JVM's own function back. Following it has to end somewhere. */
enum { BINDING_LIMIT = 16, NAME_BYTES = 24 };

static jclass unsafe_class;
static bool has_older_names;

static bool find_class(JNIEnv *jni)
{
    static bool has_looked;
    if (!has_looked && (has_older_names = !(unsafe_class = java_lookup_initialised(jni, "jdk/internal/misc/Unsafe"))))
        unsafe_class = java_lookup_initialised(jni, "sun/misc/Unsafe");
    has_looked = true;
    return unsafe_class != NULL;
}

/* Redefining the class moves its methods, so the way there is followed each time. Only before JDK 26 is a method's id
 * the address of a pointer to it. */
static uintptr_t bound_function(const UnsafeWrapper *wrapper)
{
    uintptr_t methods = agent.layout.unsafe_methods;
    uintptr_t method = kernel_word_sigsafe(
        methods ? kernel_word_sigsafe(methods) + agent.layout.unsafe_offsets[wrapper->method] : (uintptr_t)wrapper->id);
    return kernel_word_sigsafe(method + agent.layout.native_function);
}

uint32_t unsafe_wrap(JNIEnv *jni, UnsafeWrapper *wrapper)
{
    static const char names[UNSAFE_METHODS][NAME_BYTES] = UNSAFE_METHOD_NAMES;
    if (!agent.layout.native_function || !find_class(jni))
        return SOURCE_STATE_UNSUPPORTED;
    char name[NAME_BYTES];
    memcpy(name, names[wrapper->method], sizeof name);
    if (has_older_names)
        name[strcspn(name, "0")] = '\0';
    if (!wrapper->id) {
        wrapper->id = (*jni)->GetMethodID(jni, unsafe_class, name, wrapper->signature);
        (*jni)->ExceptionClear(jni);
    }
    uintptr_t own = (uintptr_t)wrapper->function, bound = wrapper->id ? bound_function(wrapper) : 0;
    if (!bound || bound == own)
        return bound ? SOURCE_STATE_ON : SOURCE_STATE_UNSUPPORTED;
    bool is_the_jvms = libjvm_contains(bound);
    if ((!is_the_jvms && !other_agents_contain(bound)) || wrapper->bindings == BINDING_LIMIT)
        return SOURCE_STATE_TAKEN;
    wrapper->bindings++;
    /* Another version's wrapper leads to the JVM's function, but through ours if it came later. */
    if (is_the_jvms || !wrapper->original)
        wrapper->original = (AnyFunction *)bound;
    binder_bind(jni, unsafe_class, &(JNINativeMethod){ name, (char *)(uintptr_t)wrapper->signature, (void *)own }, 1);
    return bound_function(wrapper) == own ? SOURCE_STATE_ON : SOURCE_STATE_UNSUPPORTED;
}
