/* abstract_socket.h: SOCK_SEQPACKET sockets in the abstract namespace of the calling thread's network.
 * Ownership: the caller closes a socket, and frees a list.
 * Threads: any; it keeps no state.
 * Memory: at most 32 MiB of the kernel's list of sockets is read. */
#pragma once

#include <glib.h>
#include <sys/socket.h>

/* These return -1 on failure. Anybody can take any name, so look at the peer. */
int abstract_socket_bind(const char *name);
int abstract_socket_connect(const char *name, struct ucred *peer);

GStrv abstract_socket_list(const char *prefix); /* each name once */
