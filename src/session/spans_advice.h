/* spans_advice.h: whether a JVM's requests are followed, and what to do if they are not.
 * Threads: any but a JVM's own. While spans are off, a call may search the JVM's classes for a tracer. The searches
 * take at most a 500th of the time, and end once one has been found. */
#pragma once
#include "session/target.h"

#define SPANS_CURE \
    "set spans.enabled (--spans-enabled, or SIDELIGHT_SPANS_ENABLED=true) to follow its tracer, or name the methods " \
    "that take requests in spans.methods"

SpansStatus spans_advice(const TargetStatus *status, const Settings *settings);
const char *spans_state_name(SpansState state);
