/* life.h: one JVM from its discovery to its end: attach, sample, and attach again when the agent is lost. */
#pragma once
#include "collector/services.h"
#include "collector/target.h"

/* Needs a thread of its own. Returns when the JVM has exited, or on WISH_STOP. */
void life_run(const Services *services, Target *target);
