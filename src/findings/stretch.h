/* stretch.h: finds the run of windows in which a rate was furthest above its threshold, so that an incident is neither
 * thinned out by the calm around it, nor made of a blip. Pure functions; keys are texts that the windows hold, and are
 * compared by their addresses. */
#pragma once
#include "findings/finding.h"

typedef struct {
    const char *key;
    guint first, last; /* windows */
    int64_t from, to;
    double seconds, rate; /* for which it was measured; the amount for each of those */
} Stretch;

typedef const char *KeyOf(const Sample *sample); /* NULL leaves the sample out */

/* amounts has one for each window. With NO_EVENT, all of a window's time counts as measured. Fails unless what is over
 * the threshold adds up to ten seconds' worth of it. */
bool stretch_find(const Examination *examination, Event event, const double *amounts, double threshold, Stretch *found);
/* The same for the weight of each key's samples. Returns the worst three at most, as an array of Stretch. */
GArray *stretches_by_key(const Examination *examination, Event event, KeyOf *key_of, double threshold);

typedef struct {
    const Sample *sample; /* its heaviest; NULL if there is none */
    double share, margin;
    double variance; /* of its weight */
} Leader;

/* The groups of the stretch's samples that have its key, or with no key_of of all. An array of Leader, heaviest first.
 */
GArray *stretch_leaders(const Examination *examination, const Stretch *stretch, EventSet events, KeyOf *key_of,
                        KeyOf *group_of);
Leader stretch_leader(const Examination *examination, const Stretch *stretch, EventSet events, KeyOf *key_of,
                      KeyOf *group_of);

KeyOf key_of_code; /* the method that stack_to_code() names */
KeyOf key_of_leaf, key_of_endpoint;
