#include "agent/requests/requests.h"

#include "agent/core/own_thread.h"
#include "agent/core/state.h"
#include "agent/requests/changed_classes.h"
#include "agent/requests/class_loading.h"
#include "agent/requests/heap_histogram.h"
#include "agent/requests/heap_objects.h"
#include "agent/requests/probe_calls.h"
#include "agent/spans/span_calls.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static pthread_mutex_t socket_mutex = PTHREAD_MUTEX_INITIALIZER;
static int request_socket = -1, counters_fd = -1;
/* Those of an owner who came while the last one's classes were being restored. */
static int next_socket = -1, next_counters_fd = -1;

static bool transfer(void *data, size_t bytes, bool sending)
{
    for (size_t done = 0; done < bytes;) {
        ssize_t moved = sending ? send(request_socket, (char *)data + done, bytes - done, MSG_NOSIGNAL)
                                : recv(request_socket, (char *)data + done, bytes - done, 0);
        if (moved == 0 || (moved < 0 && errno != EINTR))
            return false;
        done += moved > 0 ? (size_t)moved : 0;
    }
    return true;
}

/* A zero byte follows the request's own. */
static jvmtiError run_request(JNIEnv *jni, const AgentRequestHead *head, const char *request, Reply *reply)
{
    switch (head->code) {
    case REQUEST_START_PROBES: {
        jvmtiError error = probe_calls_start(jni, counters_fd, request, head->bytes);
        return error ? error : changed_classes_start();
    }
    case REQUEST_LIST_CLASSES:
        return changed_classes_list(jni, request, head->bytes, reply);
    case REQUEST_FETCH_CLASS:
        return changed_classes_fetch(jni, head->argument, reply);
    case REQUEST_STAGE_CLASS:
        return changed_classes_stage(head->argument, request, head->bytes);
    case REQUEST_CHANGE_CLASSES:
        return changed_classes_change(jni, (const uint64_t *)(const void *)request, head->bytes / sizeof(uint64_t));
    case REQUEST_HEAP_HISTOGRAM:
        return heap_histogram(jni, head->argument, reply);
    case REQUEST_HEAP_PATHS:
        return heap_paths(jni, request, head->argument, reply);
    case REQUEST_HEAP_INSTANCES:
        return heap_instances(jni, request, head->argument, reply);
    case REQUEST_START_SPANS:
        return span_calls_start(jni, head->argument, request, head->bytes, probe_calls_counters());
    case REQUEST_LOAD_CLASS:
        return class_loading_load(jni, head->argument, request, reply);
    case REQUEST_DEFINE_CLASS:
        return class_loading_define(jni, head->argument, request, head->bytes, reply);
    default:
        return JVMTI_ERROR_NOT_AVAILABLE;
    }
}

static bool serve_one(JNIEnv *jni)
{
    AgentRequestHead head;
    char *request = transfer(&head, sizeof head, false) && head.bytes <= AGENT_REQUEST_BYTE_LIMIT
                        ? calloc(1, head.bytes + 1)
                        : NULL;
    bool served = request && transfer(request, head.bytes, false) && (*jni)->PushLocalFrame(jni, 32) == JNI_OK;
    if (served) {
        Reply reply = { 0 };
        jvmtiError error = run_request(jni, &head, request, &reply);
        (*jni)->ExceptionClear(jni);
        (*jni)->PopLocalFrame(jni, NULL);
        head = (AgentRequestHead){ reply.too_large ? JVMTI_ERROR_OUT_OF_MEMORY : error, (uint32_t)reply.length,
                                   reply.argument };
        served = transfer(&head, sizeof head, true) && transfer(reply.data, reply.length, true);
        free(reply.data);
    }
    free(request);
    return served;
}

/* Needs the mutex. */
static void replace(int *fd, int new_fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = new_fd;
}

/* Returns false if no other owner is waiting. */
static bool take_next_owner(void)
{
    pthread_mutex_lock(&socket_mutex);
    replace(&request_socket, next_socket);
    replace(&counters_fd, next_counters_fd);
    next_socket = next_counters_fd = -1;
    bool taken = request_socket >= 0;
    pthread_mutex_unlock(&socket_mutex);
    return taken;
}

static void serve_owner(void)
{
    static char name[] = "sidelight-requests";
    JavaVMAttachArgs arguments = { .version = JNI_VERSION_1_6, .name = name };
    JNIEnv *jni;
    if ((*agent.vm)->AttachCurrentThreadAsDaemon(agent.vm, (void **)&jni, &arguments) != JNI_OK)
        return;
    agent.requests_jni = jni;
    while (serve_one(jni))
        continue;
    (*jni)->ExceptionClear(jni);
    span_calls_stop();
    changed_classes_stop(jni);
    span_calls_release();
    probe_calls_stop();
    agent.requests_jni = NULL;
    (*agent.vm)->DetachCurrentThread(agent.vm);
}

static void *run_requests(void *unused)
{
    (void)unused;
    do
        serve_owner();
    while (take_next_owner());
    return NULL;
}

bool requests_start(const int descriptors[REQUEST_DESCRIPTORS])
{
    if (!agent.open)
        return false;
    bool taken = true;
    pthread_mutex_lock(&socket_mutex);
    if (request_socket >= 0) {
        replace(&next_socket, descriptors[REQUEST_SOCKET]);
        replace(&next_counters_fd, descriptors[REQUEST_COUNTERS]);
    } else {
        pthread_t thread;
        request_socket = descriptors[REQUEST_SOCKET];
        counters_fd = descriptors[REQUEST_COUNTERS];
        taken = own_thread_start(&thread, run_requests);
        if (taken)
            pthread_detach(thread);
        else
            request_socket = counters_fd = -1;
    }
    pthread_mutex_unlock(&socket_mutex);
    return taken;
}

void requests_stop(void)
{
    pthread_mutex_lock(&socket_mutex);
    if (request_socket >= 0)
        shutdown(request_socket, SHUT_RDWR);
    replace(&next_socket, -1);
    replace(&next_counters_fd, -1);
    pthread_mutex_unlock(&socket_mutex);
}
