/* visits.h: moves a Java thread from one root span to another. Threads: the one that has that id; nothing waits.
 * Visits go by Java's thread id, so a virtual thread takes its own to any carrier. */
#pragma once
#include "agent/core/span_table.h"

/* The tracer has made that span current; 0 is none. */
void visits_switch(SpanTable *table, uint32_t thread_id, SpanHandle handle);
/* A listed method is a request of its own. Until it returns, the tracer's switches are only noted. */
void visits_enter_method(SpanTable *table, uint32_t thread_id, SpanHandle handle);
void visits_leave_method(SpanTable *table, uint32_t thread_id, SpanHandle handle);
