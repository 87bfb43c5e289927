/* daemon.h: puts the sidecar's parts together, and runs them until SIGTERM or SIGINT. Once in a process.
 * Ownership: it owns the history, the pusher, the registry and the collections, and borrows the settings.
 * Threads: the main one runs it. Any may use a Daemon, whose fields never change, until the server has stopped. */
#pragma once

#include "daemon/collections.h"
#include "daemon/listen.h"
#include "daemon/registry.h"

typedef struct {
    SessionContext context;
    Registry *registry;
    Collections *collections;
    bool settings_are_wrong; /* then no JVM is touched, and most settings are the defaults */
} Daemon;

/* The HTTP server, which lies above the daemon. */
typedef struct Server Server;
typedef struct {
    bool (*check)(const Settings *settings, GError **error);            /* the token and the certificate */
    Server *(*start)(const Daemon *daemon, int socket, GError **error); /* takes the socket */
    void (*tend)(Server *server);                                       /* a few times a second */
    void (*stop)(Server *server);
    /* A GET with no connection. An error has the HTTP status as its code. */
    GBytes *(*answer)(const Daemon *daemon, const char *path, const GArray *parameters, GError **error);
} ServerType;

typedef struct {
    const Settings *settings;
    bool settings_are_wrong;
    Listener listener;                                    /* opened by the settings, unless it has a URL */
    bool (*is_done)(const Daemon *daemon, void *context); /* asked a few times a second; may be NULL */
    void *context;
} DaemonOptions;

void daemon_use_server(const ServerType *type); /* first of all */
/* Whether the files and the patterns that the settings name can be used. */
bool daemon_check_settings(const Settings *settings, GError **error);
bool daemon_run(const DaemonOptions *options, GError **error);

/* Those of one JVM, or with NULL all. */
Metrics *daemon_metrics(const Daemon *daemon, Target *only);

/* One that only answers from a history.dir, for a command. It has no thread and no socket, and attaches to nothing. */
Daemon *daemon_open_stored(const char *directory, GError **error);
GBytes *daemon_ask_stored(const Daemon *daemon, const char *path, const GArray *parameters, GError **error);
void daemon_close_stored(Daemon *daemon);
