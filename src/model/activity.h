/* activity.h: whether a thread waits for work, or in the middle of it. That follows from its request, from what of the
 * JDK it waits in, and from how far it is from its main loop. docs/incidents.md has the rules. Pure functions. */
#pragma once
#include "model/label_set.h"

typedef enum {
    ACTIVITY_WORK, /* it runs, or is held up */
    ACTIVITY_IDLE,
    ACTIVITY_AWAITS_POOL, /* it is held up by a queue, a semaphore or a condition, of which pools are made */
} Activity;

Activity activity_of(StackId stack, LabelSet labels); /* of a wall sample, or of a thread in a dump */
