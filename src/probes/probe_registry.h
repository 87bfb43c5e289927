/* probe_registry.h: the probes of one JVM, their counters, and the sets that share them. A method has one probe,
 * however many sets want it and however many class loaders have its class.
 * Ownership: it owns the sets and the probes. The slots are memory shared with the agent, which it borrows.
 * Threads: any. The caller holds the registry's mutex, and never asks the JVM for anything while it does.
 * Memory: PROBE_SLOTS probes. The prober bounds the number of sets. */
#pragma once

#include "bytecode/probe_class.h"
#include "model/probe_set.h"

typedef struct {
    char *method; /* NULL while its slot is free */
    uint32_t key;
    CallCounts counts;
    int64_t slow_calls;   /* the slot's counter, as it was last read */
    int64_t period_calls; /* since the budget was last checked */
    double period_cost;   /* the nanoseconds that those calls are estimated to have cost */
    bool in_use;
} Probe;

typedef struct {
    GMutex mutex;
    GPtrArray *sets;
    ProbeSlot *slots; /* NULL until the first probe */
    Probe *probes;
    GHashTable *by_method;
    uint32_t serial, last_slot;
    int64_t drained_at;
} ProbeRegistry;

void probe_registry_init(ProbeRegistry *registry);
void probe_registry_clear(ProbeRegistry *registry);
void probe_registry_start(ProbeRegistry *registry, ProbeSlot *slots);

ProbeSet *probe_registry_find_set(const ProbeRegistry *registry, const char *name);
uint32_t probe_registry_key_for(ProbeRegistry *registry, const char *method); /* 0 if no slot is free */
/* Frees the probes that are not marked in_use, and tells the others what to report. */
void probe_registry_sweep(ProbeRegistry *registry);

/* Moves the shared counters into the probes and the sets. */
void probe_registry_drain(ProbeRegistry *registry);
void probe_registry_note_call(ProbeRegistry *registry, uint32_t key, ProbedCall call);
/* If the calls since the last time have cost more than is allowed, takes the costliest probe out of its sets, and
 * returns why. The caller frees that. */
char *probe_registry_enforce_budget(ProbeRegistry *registry, int64_t elapsed, int64_t allowed);
