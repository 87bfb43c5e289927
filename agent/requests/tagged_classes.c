#include "agent/requests/tagged_classes.h"

#include "agent/core/state.h"

#include <string.h>

jvmtiError tagged_classes_open(TaggedClasses *classes, JNIEnv *jni, bool collects_first)
{
    *classes = (TaggedClasses){ 0 };
    if ((*agent.vm)->GetEnv(agent.vm, (void **)&classes->jvmti, JVMTI_VERSION_1_2) != JNI_OK)
        return JVMTI_ERROR_NOT_AVAILABLE;
    jvmtiEnv *jvmti = classes->jvmti;
    static const jvmtiCapabilities to_tag = { .can_tag_objects = 1 };
    jvmtiError error = (*jvmti)->AddCapabilities(jvmti, &to_tag);
    if (!error && collects_first)
        error = (*jvmti)->ForceGarbageCollection(jvmti);
    if (!error)
        error = (*jvmti)->GetLoadedClasses(jvmti, &classes->count, &classes->list);
    (void)(*jni)->EnsureLocalCapacity(jni, classes->count + 64); /* -Xcheck:jni would warn otherwise */
    for (jint i = 0; i < classes->count; i++)
        (*jvmti)->SetTag(jvmti, classes->list[i], i + 1);
    return error;
}

void tagged_classes_close(TaggedClasses *classes)
{
    if (!classes->jvmti)
        return;
    (*classes->jvmti)->Deallocate(classes->jvmti, (unsigned char *)classes->list);
    (*classes->jvmti)->DisposeEnvironment(classes->jvmti);
}

bool tagged_class_is(const TaggedClasses *classes, jint position, const char *wanted)
{
    char *own = NULL;
    if ((*classes->jvmti)->GetClassSignature(classes->jvmti, classes->list[position - 1], &own, NULL))
        return false;
    size_t prefix = strspn(wanted, "[") + 1;
    const char *slash = strrchr(own, '/');
    bool is_same = strcmp(own, wanted) == 0 ||
                   (slash && strncmp(own, wanted, prefix) == 0 && strcmp(slash + 1, wanted + prefix) == 0);
    (*classes->jvmti)->Deallocate(classes->jvmti, (unsigned char *)own);
    return is_same;
}
