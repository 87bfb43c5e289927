/* crash.h: tells a crash from an exit or a kill, for a process that is not our child.
 * Ownership: a watch owns its descriptors, and has a fixed size.
 * Threads: the JVM's. */
#pragma once
#include "attach/launch.h"

typedef struct CrashWatch CrashWatch;

/* Call while the JVM is alive: afterwards there is no way to its files. */
CrashWatch *crash_watch_create(const Process *process, const Launch *launch);
void crash_watch_destroy(CrashWatch *watch);
/* Call once the process has ended. */
bool crash_watch_saw_crash(const CrashWatch *watch, const Process *process);
