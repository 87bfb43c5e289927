/* server.h: HTTP on libmicrohttpd.
 * Ownership: it takes the listening socket, and borrows the daemon until it is stopped.
 * Threads: the main one starts, tends and stops it. It has one that accepts, and one for each connection, since
 * requests wait.
 * Memory: at most 512 connections, each with 32 KiB for its request and a stack of 512 KiB; see clients.h. */
#pragma once
#include "daemon/daemon.h"

extern const ServerType http_server;
