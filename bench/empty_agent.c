/* Takes a JVMTI environment and does nothing with it: what the JVM charges any agent. */
#include <jvmti.h>

JNIEXPORT jint JNICALL Agent_OnAttach(JavaVM *vm, __attribute__((unused)) char *options,
                                      __attribute__((unused)) void *reserved)
{
    void *jvmti;
    return (*vm)->GetEnv(vm, &jvmti, JVMTI_VERSION_1_2);
}
