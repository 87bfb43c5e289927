#include "agent/events/gc_calls.h"

#include "agent/core/capture.h"
#include "agent/core/java_threads.h"
#include "agent/core/jdk_methods.h"
#include "agent/core/state.h"
#include "agent/core/system.h"

/* Where the JVM ignores these calls, a loop can make millions. */
#define SAMPLE_SPACING (20 * MILLISECOND)

static void JNICALL collect(JNIEnv *jni, jobject runtime);
static JdkWrapper wrapper = { "java/lang/Runtime", "gc", "()V", "JVM_GC", (AnyFunction *)collect };
static _Atomic uint64_t calls, sample_at;

static void JNICALL collect(JNIEnv *jni, jobject runtime)
{
    (void)runtime;
    uint64_t number = ++calls, now = now_sigsafe();
    if (now >= sample_at && agent.sources && state_knows_threads() && state_enter_sigsafe()) {
        sample_at = now + SAMPLE_SPACING;
        const ThreadSlot *slot = java_threads_self(jni);
        if (slot)
            capture_caller_sigsafe(slot, &(SampleFacts){ SOURCE_GC_CALL, .object_id = number });
        state_leave_sigsafe();
    }
    wrapper.original();
}

void gc_calls_wrap(JNIEnv *jni)
{
    jdk_method_wrap(jni, &wrapper);
}

uint64_t gc_calls_latest(void)
{
    return calls;
}
