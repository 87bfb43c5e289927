/* request_profile.h: gathers the profile of one request while it runs, in case it turns out to be slow.
 * Its wall time is made to fill the time of its threads. A CPU sample counts as that much runnable time. The rest goes
 * to the place where a look saw the thread. Between two looks it goes to the one that found a wait, or else half to
 * each. A first look that finds a wait also stands for the time since the thread joined the request. What nothing
 * accounts for is [unsampled].
 * Ownership: it holds the stacks and labels that it is given.
 * Threads: the JVM's.
 * Memory: it counts as history's. Rows are thinned past 512 for one, or sooner when all together have many; and 64
 * threads are followed at a time. */
#pragma once
#include "model/tally.h"

/* Starts as all zeros. */
typedef struct {
    Tally tally;
    GArray *threads;
} RequestProfile;

/* A thread's time in the request, as one record tells of it. */
typedef struct {
    uint32_t thread_id, visit; /* the second changes when the thread leaves and comes back */
    int64_t entered, time;
} Sighting;

typedef struct {
    StackId stack; /* NO_STACK in Java code */
    LabelSet labels;
    bool waits;
    bool is_fine;           /* it is one of those for slow requests, after which the wall ticks add nothing */
    int64_t since_the_last; /* look, which found the thread where it was before */
} Look;

void request_profile_add(RequestProfile *profile, const Sample *sample); /* of any event but wall */
/* The CPU sample, with the labels of a runnable thread. */
void request_profile_note_running(RequestProfile *profile, const Sighting *sighting, const Sample *sample);
void request_profile_note_look(RequestProfile *profile, const Sighting *sighting, const Look *look);
void request_profile_note_leaving(RequestProfile *profile, uint32_t thread_id, int64_t time);
/* Gives every sample the endpoint. The wall time is filled up to that much. Leaves the profile empty. */
SampleSet *request_profile_finish(RequestProfile *profile, int64_t end, int64_t wall_time, Frame *endpoint);
void request_profile_clear(RequestProfile *profile);
