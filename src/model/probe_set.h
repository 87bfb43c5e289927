/* probe_set.h: the methods that one request has had probed, and what they have done since.
 * Ownership: a set owns all that it points to, and a copy shares nothing with it.
 * Threads: no lock inside. The probe registry's mutex guards the originals, and readers get copies.
 * Memory: a result for each method that has been probed, and at most PROBED_CALL_LIMIT calls. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { DURATION_CLASSES = 48, PROBED_CALL_LIMIT = 100000 };

/* Times are nanoseconds. Class n has the calls of less than 2^n, and at least half of that. */
typedef struct {
    int64_t calls, exceptions, total, in_callees, longest, classes[DURATION_CLASSES];
} CallCounts;

typedef struct {
    char *method;
    size_t class_length; /* of the method's beginning */
    CallCounts counts;
    char *removal; /* why it is no longer probed, or NULL */
} ProbeResult;

typedef struct {
    const ProbeResult *result;
    const char *thread;
    uint64_t thread_id;
    int64_t start, duration;
    bool threw;
} ProbedCall;

typedef struct {
    GStrv patterns;       /* one that starts with ! excludes */
    bool stacks;          /* for EVENT_CALLS */
    bool flow;            /* each call is kept */
    bool waits_for_class; /* a pattern may match nothing yet */
    int64_t threshold;    /* for stacks and the flow */
    int64_t duration;     /* 0 for no end */
} ProbeSpec;

typedef struct {
    char *name;       /* of the class, or of the method without its parameters */
    const char *note; /* one of the set's */
} ProbeRefusal;

typedef struct {
    char *name;
    ProbeSpec spec;
    bool active;
    int64_t start, end;
    GPtrArray *results; /* of ProbeResult */
    GPtrArray *notes;   /* sentences for the user */
    guint logged_notes; /* how many of them have been logged */
    GArray *refusals;   /* of ProbeRefusal; a copy has none */
    GHashTable *by_method;
    GArray *calls;
    GStringChunk *threads;
    bool forgotten; /* it is about to be taken away */
} ProbeSet;

ProbeSet *probe_set_create(const char *name, const ProbeSpec *spec);
ProbeSet *probe_set_copy(const ProbeSet *set, bool with_flow);
void probe_set_destroy(void *set);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProbeSet, probe_set_destroy)
void probe_result_clear(void *result);
ProbeResult *probe_set_add_method(ProbeSet *set, const char *method, size_t class_length); /* or finds it */
/* The result to which a method's calls are added now. NULL if the set has ended, or does not probe the method. */
ProbeResult *probe_set_active_result(const ProbeSet *set, const char *method);
/* Returns whether it is new. */
bool probe_set_note(ProbeSet *set, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Records that a class or a method cannot be probed, with a note that says why. */
void probe_set_note_refusal(ProbeSet *set, const char *name, const char *why);
void call_counts_add(CallCounts *sum, const CallCounts *more);

static inline int64_t call_counts_self(const CallCounts *counts)
{
    return MAX(counts->total - counts->in_callees, 0);
}
