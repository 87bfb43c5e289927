/* board.h: the probes of one JVM, their counters, and the sets that share them. A method has one probe, however
 * many sets want it and however many loaders have its class. Threads: any, under the board's mutex, which is never held
 * while the JVM is asked. */
#pragma once

#include "bytecode/probe_class.h"
#include "model/probe_set.h"

typedef struct {
    char *method; /* NULL while its slot is free */
    uint32_t key;
    CallCounts counts;
    int64_t unbilled_calls, slow_calls;
    double unbilled; /* the nanoseconds that those calls are reckoned to have cost */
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
} Board;

void board_init(Board *board);
void board_clear(Board *board);
void board_start(Board *board, ProbeSlot *slots);

ProbeSet *board_find_set(const Board *board, const char *name);
/* The result through which a set takes part in a probe now, or NULL. */
ProbeResult *board_share(const ProbeSet *set, const char *method);
uint32_t board_key_for(Board *board, const char *method); /* 0 if no slot is free */
/* Frees the probes that are not marked in_use, and tells the others what to report. */
void board_sweep(Board *board);

/* Moves the shared counters into the probes and the sets. */
void board_drain(Board *board);
void board_note_call(Board *board, uint32_t key, ProbedCall call);
/* If the calls since the last time have cost more than is allowed, takes the costliest probe out of its sets, and
 * returns why. The caller frees that. */
char *board_enforce_budget(Board *board, int64_t elapsed, int64_t allowed);
