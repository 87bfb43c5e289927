/* load_options.h: what may follow the library in -agentpath, separated by commas. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    uid_t also_allowed; /* uid=N: one more user whose sidecar may connect */
    uint64_t wait;      /* wait=2s: how long the application's start waits for a sidecar */
    bool probes;        /* probes: take the right to change classes at start */
} LoadOptions;

/* Returns false if an option is not understood. The others hold all the same. */
bool load_options_parse(LoadOptions *options, const char *text);
