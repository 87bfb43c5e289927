/* services.h: what the threads of all JVMs share. */
#pragma once
#include "collector/brake.h"
#include "collector/sources.h"
#include "exporters/delivery/pusher.h"
#include "profile/history.h"

typedef struct {
    const Settings *settings;
    EventPlan plan;
    GArray *profile_types; /* of ProfileType: the usual ones, and one for each perf event */
    History *history;
    Pusher *pusher;
    Brake *brake;
    struct Collections *collections;
    _Atomic int *sessions;   /* how many JVMs are attached */
    bool settings_are_wrong; /* and those above are stand-ins */
    const char *owner_name;  /* what other sidecars are told */
} Services;
