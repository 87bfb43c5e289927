/* waiting.h: lets time pass while something is collected, with a progress bar on a terminal. */
#pragma once

#include "cli/owner.h"

/* From now on SIGINT, SIGTERM and SIGHUP only end the wait. */
void waiting_catch_signals(void);
/* Returns when the time is over, on a signal, or when the JSON at the path, unless that is NULL, is not "running". */
void waiting_run(Owner *owner, const char *path, int64_t duration);
/* -d, which is in seconds unless it has a unit. */
bool waiting_parse_duration(const Options *options, int64_t *duration, GError **error);
void waiting_add_seconds(GArray *parameters, int64_t duration);
