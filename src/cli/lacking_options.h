/* lacking_options.h: the options and actions of async-profiler that Sidelight does not have, and what does their job.
 * Threads: any; it never changes. */
#pragma once

#include <stdbool.h>

typedef enum {
    LACK_NEEDLESS, /* Sidelight always does that */
    LACK_HARMLESS, /* the profile is right without it, so the command runs, with a warning */
    LACK_REFUSED,  /* the profile would not be the one that was asked for */
} Lack;

typedef struct {
    const char *name;
    char letter;
    bool takes_value;
    Lack lack;
    const char *advice;
} LackingOption;

extern const LackingOption lacking_options[]; /* the last has no name */

const char *lacking_action_advice(const char *action); /* or NULL */
