/* attach_socket.h: HotSpot's own attach mechanism.
 * Ownership: a request borrows its process, launch and descriptors, but owns trigger_directory.
 * Threads: the JVM's. A call may wait for the JVM for tens of seconds.
 * Memory: at most 2 MiB of performance counters are read. */
#pragma once
#include "attach/launch.h"

typedef struct {
    const Process *process;
    const Launch *launch;
    bool launch_is_final; /* it is a JVM's, and not that of a script which has become one since */
    ProcessStatus status;
    int root, tmp;           /* the JVM's */
    int cancel_fd;           /* becomes readable when the caller wants no more waiting */
    int trigger_directory;   /* -1 unless the file that goes with a signal has been left there */
    unsigned signals, loads; /* sent so far */
    bool signal_ignored;     /* for no cause that we know, so it gets no other */
} AttachRequest;

/* Connects to the JVM's listener. If that is not running and the JVM is sure to take SIGQUIT as a
 * request to start it, sends that. Returns -1 with a Refusal otherwise. */
int attach_socket_open(AttachRequest *request, GError **error);
/* Has the JVM load a library. On success, sets what its Agent_OnAttach returned. */
bool attach_socket_load(AttachRequest *request, const char *path, int *result, GError **error);
void attach_socket_remove_trigger(AttachRequest *request);
bool attach_parse_load_reply(const char *reply, int *result, GError **error);
/* Sleeps. Returns false if the request was cancelled or the JVM has gone. */
bool attach_pause(const AttachRequest *request, int milliseconds);
