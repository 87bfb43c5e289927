/* server.h: HTTP on libmicrohttpd, with a thread for each connection, since requests wait. */
#pragma once
#include "daemon/registry.h"

typedef struct Server Server;

/* Checks the token and the certificate. */
bool server_check(const Settings *settings, GError **error);
/* Takes the socket. */
Server *server_start(Registry *registry, int socket, GError **error);
/* Call a few times a second. */
void server_tend(Server *server);
void server_stop(Server *server);
