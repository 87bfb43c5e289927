/* waiting.h: lets time pass while something is collected, with a progress bar on a terminal.
 * Threads: the command's only thread, since it changes the signal mask. */
#pragma once

#include "cli/jvm_client.h"

/* From now on SIGINT, SIGTERM and SIGHUP only end the wait. */
void waiting_catch_signals(void);
/* Returns when the time is over, on a signal, or when the JSON at the path, unless that is NULL, is not "running". */
void waiting_run(JvmClient *client, const char *path, int64_t duration);
/* Whether such a signal has come, or that JSON is not "running". */
bool waiting_is_over(JvmClient *client, const char *path);
/* The status of the collection at the path, once the agent has found out what it can sample, or has taken too long. */
json_t *waiting_for_answer(JvmClient *client, const char *path, GError **error);
/* -d, which is in seconds unless it has a unit. */
bool waiting_parse_duration(const Options *options, int64_t *duration, GError **error);
void waiting_add_seconds(GArray *parameters, int64_t duration);
