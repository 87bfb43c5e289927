#include "errands.h"

#include "changed_classes.h"
#include "heap_count.h"
#include "own_thread.h"
#include "probe_calls.h"
#include "state.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t socket_mutex = PTHREAD_MUTEX_INITIALIZER;
static int errand_socket = -1, counters_fd = -1;

static bool transfer(void *data, size_t bytes, bool sending)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t moved = sending ? send(errand_socket, (char *)data + done, bytes - done, MSG_NOSIGNAL)
                                : recv(errand_socket, (char *)data + done, bytes - done, 0);
        if (moved == 0 || (moved < 0 && errno != EINTR))
            return false;
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

/* A zero byte follows the request's own. */
static jvmtiError run_errand(JNIEnv *jni, const ErrandHead *head, const char *request, Reply *reply)
{
    switch (head->code) {
    case ERRAND_START_PROBES: {
        jvmtiError error = probe_calls_start(jni, counters_fd, request, head->bytes);
        return error ? error : changed_classes_start();
    }
    case ERRAND_LIST_CLASSES:
        return changed_classes_list(jni, request, head->bytes, reply);
    case ERRAND_FETCH_CLASS:
        return changed_classes_fetch(jni, head->argument, reply);
    case ERRAND_STAGE_CLASS:
        return changed_classes_stage(head->argument, request, head->bytes);
    case ERRAND_CHANGE_CLASSES:
        return changed_classes_change(jni, (const uint64_t *)(const void *)request, head->bytes / sizeof(uint64_t));
    case ERRAND_COUNT_HEAP:
        return heap_count(jni, head->argument, reply);
    default:
        return JVMTI_ERROR_NOT_AVAILABLE;
    }
}

static bool serve_one(JNIEnv *jni)
{
    ErrandHead head;
    char *request =
        transfer(&head, sizeof head, false) && head.bytes <= ERRAND_BYTE_LIMIT ? calloc(1, head.bytes + 1) : NULL;
    bool served = request && transfer(request, head.bytes, false) && (*jni)->PushLocalFrame(jni, 32) == JNI_OK;
    if (served) {
        Reply reply = { 0 };
        jvmtiError error = run_errand(jni, &head, request, &reply);
        (*jni)->ExceptionClear(jni);
        (*jni)->PopLocalFrame(jni, NULL);
        head =
            (ErrandHead){ reply.too_large ? JVMTI_ERROR_OUT_OF_MEMORY : error, (uint32_t)reply.length, reply.argument };
        served = transfer(&head, sizeof head, true) && transfer(reply.data, reply.length, true);
        free(reply.data);
    }
    free(request);
    return served;
}

static void *run_errands(void *unused)
{
    (void)unused;
    static char name[] = "sidelight-errands";
    JavaVMAttachArgs arguments = { .version = JNI_VERSION_1_6, .name = name };
    JNIEnv *jni;
    if ((*agent.vm)->AttachCurrentThreadAsDaemon(agent.vm, (void **)&jni, &arguments) == JNI_OK) {
        while (serve_one(jni))
            continue;
        (*jni)->ExceptionClear(jni);
        changed_classes_stop(jni);
        probe_calls_stop();
        (*agent.vm)->DetachCurrentThread(agent.vm);
    }
    close(counters_fd);
    pthread_mutex_lock(&socket_mutex);
    close(errand_socket);
    errand_socket = -1;
    pthread_mutex_unlock(&socket_mutex);
    return NULL;
}

bool errands_start(const int descriptors[ERRAND_DESCRIPTORS])
{
    pthread_mutex_lock(&socket_mutex);
    bool started = errand_socket < 0 && agent.open;
    if (started) {
        pthread_t thread;
        errand_socket = descriptors[ERRAND_SOCKET];
        counters_fd = descriptors[ERRAND_COUNTERS];
        started = own_thread_start(&thread, run_errands);
        if (started)
            pthread_detach(thread);
        else
            errand_socket = -1;
    }
    pthread_mutex_unlock(&socket_mutex);
    return started;
}

void errands_stop(void)
{
    pthread_mutex_lock(&socket_mutex);
    if (errand_socket >= 0)
        shutdown(errand_socket, SHUT_RDWR);
    pthread_mutex_unlock(&socket_mutex);
}
