/* context.h: what the threads of all JVMs share. */
#pragma once
#include "exporters/push/pusher.h"
#include "session/crash_brake.h"
#include "session/event_plan.h"
#include "store/history.h"

typedef struct {
    const Settings *settings;
    EventPlan plan;
    History *history;
    Pusher *pusher;
    CrashBrake *brake;
    struct Collections *collections;
    _Atomic int *sessions;   /* how many JVMs are attached */
    bool settings_are_wrong; /* and those above are stand-ins */
    const char *owner_name;  /* what other sidecars are told */
} SessionContext;
