/* jvmti_switch.h: small helpers around the agent's JVMTI environment. */
#pragma once
#include "agent/core/capture.h"
#include "agent/core/state.h"

static inline bool jvmti_switch_event(jvmtiEvent event, bool on)
{
    jvmtiEventMode mode = on ? JVMTI_ENABLE : JVMTI_DISABLE;
    return (*agent.jvmti)->SetEventNotificationMode(agent.jvmti, mode, event, NULL) == JVMTI_ERROR_NONE;
}

static inline int jvmti_major_version(void)
{
    jint version = 0;
    (*agent.jvmti)->GetVersionNumber(agent.jvmti, &version);
    return (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
}

/* Records the calling thread's stack, with a class as its leaf. */
static inline void jvmti_capture_with_class(const ThreadSlot *slot, SampleFacts facts, jclass class)
{
    jvmtiEnv *jvmti = agent.jvmti;
    char *signature = NULL;
    (*jvmti)->GetClassSignature(jvmti, class, &signature, NULL);
    facts.class_signature = signature;
    capture_caller_sigsafe(slot, &facts);
    if (signature)
        (*jvmti)->Deallocate(jvmti, (unsigned char *)signature);
}
