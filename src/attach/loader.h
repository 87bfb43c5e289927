/* loader.h: gets the agent into a running JVM, and leaves no file behind.
 * Threads: the caller must have a thread of its own, whose user and group may change during the call. */
#pragma once
#include "attach/attach_socket.h"

/* The caller fills in the request's process, launch and cancel_fd, sets its trigger_directory to -1, keeps it for
 * later attempts, and ends with attach_socket_remove_trigger().
 * Success proves nothing: only the agent's handshake does. The error's code is a Refusal. */
bool loader_load(AttachRequest *request, GError **error);
