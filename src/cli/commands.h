/* commands.h: each command takes its arguments, which end with NULL, and returns the exit status. */
#pragma once

enum { EXIT_USAGE = 2 };

typedef int Command(char **arguments);
Command command_serve, command_run, command_agent;

/* Prints the message on stderr, and returns the status. */
int command_fail(int status, const char *message);
/* So that a write fails instead. An application that we start must not inherit this. */
void command_ignore_write_signals(void);
