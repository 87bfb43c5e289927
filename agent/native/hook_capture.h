/* hook_capture.h: samples the calling thread's native and Java frames from inside a hook. The caller may hold any lock,
 * the agent's own too, so this waits for none and allocates nothing.
 * Threads: any, between state_enter_sigsafe() and state_leave_sigsafe(). */
#pragma once
#include "agent/core/capture.h"

void hook_capture(const SampleFacts *facts, void *unused);
