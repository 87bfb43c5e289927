/* commands.h: each command takes its arguments, which end with NULL, and returns the exit status. */
#pragma once

enum { EXIT_USAGE = 2 };

typedef int Command(char **arguments);
Command command_serve, command_agent;

/* Prints the message on stderr, and returns the status. */
int command_fail(int status, const char *message);
