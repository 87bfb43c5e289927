/* span_keys.h: finds the root span of any of a tracer's spans. Threads: any; nothing waits.
 * Tracers do not keep a span's root, and a switch has no time to parse ids. So both ids come as hashes. A root is
 * filed under its trace. Only a root whose trace has had another, and its children, are filed one by one. */
#pragma once
#include "agent/core/span_table.h"

typedef struct {
    uint32_t trace, span;
} SpanKeys;

SpanHandle span_keys_find(SpanTable *table, SpanKeys keys); /* or 0 */
void span_keys_add_root(SpanTable *table, SpanKeys keys, SpanHandle handle);
void span_keys_add_child(SpanTable *table, uint32_t parent_key, uint32_t span_key);
