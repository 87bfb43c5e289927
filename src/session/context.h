/* context.h: what the daemon gives to the threads of all JVMs. It outlives them, and its fields never change. */
#pragma once
#include "exporters/push/pusher.h"
#include "session/crash_brake.h"
#include "session/event_plan.h"
#include "store/disk_history.h"
#include "store/history.h"

typedef struct {
    const Settings *settings;
    EventPlan plan;
    History *history;
    Pusher *pusher;
    CrashBrake *brake;
    _Atomic int *sessions; /* how many JVMs are attached */
    const char *own_url;   /* what other sidecars and commands are told */
    DiskHistory *disk;     /* or NULL */
} SessionContext;
