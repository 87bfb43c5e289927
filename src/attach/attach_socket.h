/* attach_socket.h: HotSpot's own attach mechanism. */
#pragma once
#include "attach/launch.h"

typedef struct {
    const Process *process;
    const Launch *launch;
    ProcessStatus status;
    int root, tmp;  /* the JVM's */
    int cancel_fd;  /* becomes readable when the caller wants no more waiting */
    bool signalled; /* a JVM gets one signal at most */
} AttachRequest;

/* Connects to the JVM's listener. If that is not running and the JVM is sure to take SIGQUIT as a
 * request to start it, sends that. Returns -1 with a Refusal otherwise. */
int attach_socket_open(AttachRequest *request, GError **error);
/* Has the JVM load a library. On success, sets what its Agent_OnAttach returned. */
bool attach_socket_load(AttachRequest *request, const char *path, int *result, GError **error);
bool attach_parse_load_reply(const char *reply, int *result, GError **error);
/* Sleeps. Returns false if the request was cancelled or the JVM has gone. */
bool attach_pause(const AttachRequest *request, int milliseconds);
