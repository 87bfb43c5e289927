/* commands.h: each command takes its arguments, which end with NULL, and returns the exit status.
 * Threads: the main one. A process runs one command. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2 };

typedef int Command(char **arguments);
Command command_serve, command_run, command_agent, command_report, command_trace, command_heap, command_requests,
    command_memory, command_diagnose, command_pauses;
Command command_collect; /* its action may be among the arguments */

/* These print on stderr, and return the status. */
int command_fail(int status, const char *message);
int command_fail_on_operands(const GPtrArray *operands); /* where one TARGET is wanted */
int command_end(bool done, GError **error);

void command_warn(const char *format, ...) G_GNUC_PRINTF(1, 2);
void command_warn_of_notes(const json_t *probes); /* each only once; the set may be NULL */
GString *command_json_text(const json_t *value);
/* So that a write fails instead. An application that we start must not inherit this. */
void command_ignore_write_signals(void);
