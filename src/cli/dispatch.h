/* dispatch.h: runs the command that the arguments name.
 * Threads: the main one, once in a process. */
#pragma once

int cli_dispatch(int count, char **arguments); /* returns the exit status */
