/* Asks for Sidelight's JVMTI events and does nothing with them: what the JVM charges any such agent. */
#include <jvmti.h>
#include <stdbool.h>

enum { ALLOCATION_INTERVAL = 512 << 10 };

static void JNICALL ignore(void)
{
}

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, __attribute__((unused)) char *options,
                                      __attribute__((unused)) void *reserved)
{
    static const jvmtiEvent events[] = { JVMTI_EVENT_SAMPLED_OBJECT_ALLOC, JVMTI_EVENT_MONITOR_CONTENDED_ENTER,
                                         JVMTI_EVENT_MONITOR_CONTENDED_ENTERED, JVMTI_EVENT_GARBAGE_COLLECTION_FINISH };
    jvmtiEnv *jvmti;
    if ((*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return JNI_ERR;
    jvmtiCapabilities capabilities = { .can_generate_sampled_object_alloc_events = 1,
                                       .can_generate_monitor_events = 1,
                                       .can_generate_garbage_collection_events = 1 };
    jvmtiEventCallbacks callbacks = { .SampledObjectAlloc = (jvmtiEventSampledObjectAlloc)ignore,
                                      .MonitorContendedEnter = (jvmtiEventMonitorContendedEnter)ignore,
                                      .MonitorContendedEntered = (jvmtiEventMonitorContendedEntered)ignore,
                                      .GarbageCollectionFinish = (jvmtiEventGarbageCollectionFinish)ignore };
    bool failed = (*jvmti)->AddCapabilities(jvmti, &capabilities) ||
                  (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks) ||
                  (*jvmti)->SetHeapSamplingInterval(jvmti, ALLOCATION_INTERVAL);
    for (size_t i = 0; i < sizeof events / sizeof *events; i++)
        failed = failed || (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, events[i], NULL);
    return failed ? JNI_ERR : JNI_OK;
}
