/* exit_watch.h: tells a crash from an exit or a kill, for a process that is not our child.
 * Ownership: a watch owns its descriptors, and has a fixed size.
 * Threads: the JVM's. */
#pragma once
#include "attach/launch.h"
#include "model/jvm_event.h"

typedef struct ExitWatch ExitWatch;

/* Call while the JVM is alive: afterwards there is no way to its files. */
ExitWatch *exit_watch_create(const Process *process, const Launch *launch);
void exit_watch_destroy(ExitWatch *watch);

/* What was seen while it was sampled. */
typedef struct {
    bool began_to_exit, oom_killer_came;
} LastSigns;

/* Call once the process has ended. */
ExitCause exit_watch_find_cause(const ExitWatch *watch, const Process *process, LastSigns signs);
