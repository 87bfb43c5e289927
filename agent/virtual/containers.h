/* containers.h: visits a random part of the virtual threads, through the sets in which the JDK keeps them for its own
 * thread dumps. It takes no lock and needs no safepoint. Worker only, once virtual threads are in use. */
#pragma once
#include <jvmti.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    /* Returns whether it is a virtual one. It was chosen with a chance of one in stands_for. */
    bool (*visit)(JNIEnv *jni, jthread thread, double stands_for, void *context);
    void *context;
    double chance;    /* that each thread should have at least. Those of small sets have more */
    bool is_thorough; /* a table that is nearly empty is searched all the same */
    uint64_t random, newest_id;
} ContainerVisit;

/* Returns how many virtual threads there are. */
double containers_visit(JNIEnv *jni, ContainerVisit *visit);
