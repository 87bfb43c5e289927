/* listen.h: the socket that the server accepts on. */
#pragma once
#include "config/settings.h"

typedef struct {
    int socket;
    char *url; /* with the port that was really taken */
} Listener;

bool listener_open(Listener *listener, const Settings *settings, GError **error);
