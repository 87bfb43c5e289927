/* server.h: HTTP on libmicrohttpd. Threads: one for each connection, since requests wait; clients.h bounds them. */
#pragma once
#include "daemon/daemon.h"

extern const ServerType http_server;
