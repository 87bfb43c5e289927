/* thread_state.h: a sample's thread state in the words of java.lang.Thread.State, as OpenTelemetry has them.
 * Threads: any; it keeps no state. */
#pragma once
#include "model/label_set.h"

/* runnable, blocked, waiting or timed_waiting. NULL if the sample has no state, or does not tell which it is. */
const char *thread_state_in_java(StackId stack, LabelSet labels);
