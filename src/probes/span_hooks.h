/* span_hooks.h: the calls that classes need for spans to be followed: a tracer's hooks, and those in listed methods.
 * Ownership: it borrows the patterns. Threads: one at a time.
 * Memory: an entry for each hooked class, and one text of each kind. */
#pragma once

#include "bytecode/tracers.h"

/* Starts as all zeros, but for the table. */
typedef struct {
    const Tracer *tracer;
    GHashTable *hooked; /* the tracer's HookedClass, by the id of a loaded class */
    GStrv methods;      /* patterns, or NULL */

    /* What rewriting has found. Their reader resets them. */
    char *tracer_problem, *method_problem;
    bool has_methods;
    bool had_gap; /* another agent has changed a hooked class, which then ran without its hooks */
} SpanHooks;

bool span_hooks_want(const SpanHooks *hooks, uint64_t id, const char *signature);
/* Adds the calls to a class, or to what probing it has made. Returns NULL if it needs none. */
GBytes *span_hooks_add(SpanHooks *hooks, uint64_t id, const ClassFile *original, GBytes *probed);
/* For a class that cannot be changed. */
void span_hooks_note_refusal(SpanHooks *hooks, uint64_t id, const char *name, const char *why);
