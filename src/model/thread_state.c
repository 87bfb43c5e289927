#include "model/thread_state.h"

#include "base/text.h"
#include "model/own_code.h"

#include <string.h>

#define LOCK_SUPPORT "java.util.concurrent.locks.LockSupport."

/* The methods that tell whether a wait has a timeout. Object.wait(long) does not, since 0 means none. */
static const struct {
    const char *name, *parameters;
    bool is_timed;
} waits[] = {
    { "java.lang.Thread.sleep", "", true },
    { LOCK_SUPPORT "parkNanos", "", true },
    { LOCK_SUPPORT "parkUntil", "", true },
    { LOCK_SUPPORT "park", "", false },
    { "java.lang.Object.wait", "()", false },
    { "java.lang.Thread.join", "()", false },
    { "java.lang.ref.ReferenceQueue.remove", "()", false },
};

static const char *state_of_wait(StackId stack)
{
    for (; stack != NO_STACK; stack = stack_caller(stack)) {
        const Frame *frame = stack_leaf(stack);
        if (!frame_is_java(frame))
            continue;
        if (!frame_is_of_jdk(frame))
            break;
        for (size_t i = 0; i < G_N_ELEMENTS(waits); i++)
            if (strcmp(frame->name, waits[i].name) == 0 && g_str_has_prefix(frame->signature, waits[i].parameters))
                return waits[i].is_timed ? "timed_waiting" : "waiting";
    }
    return NULL;
}

const char *thread_state_in_java(StackId stack, LabelSet labels)
{
    switch (text_index(label_set_get(labels, LABEL_THREAD_STATE), label_types[LABEL_THREAD_STATE].values)) {
    case THREAD_RUNNABLE:
    case THREAD_NATIVE:
        return "runnable";
    case THREAD_BLOCKED:
        return "blocked";
    case THREAD_WAITING:
    case THREAD_PINNED:
        return state_of_wait(stack);
    default:
        return NULL;
    }
}
