/* listen.h: the socket that the server accepts on.
 * Ownership: the caller closes the socket and frees the URL.
 * Threads: any; it keeps no state. */
#pragma once
#include "config/settings.h"

typedef struct {
    int socket;
    char *url; /* with the port that was really taken */
} Listener;

bool listener_open(Listener *listener, const Settings *settings, GError **error);

/* Whether it is bound to an address that only this machine can reach. */
bool socket_is_on_loopback(int socket);
/* Whether both ends of a connection are 127.0.0.1 or ::1. A service mesh relays other machines from 127.0.0.6. */
bool socket_joins_localhost(int socket);
