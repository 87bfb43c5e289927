/* dispatch.h: runs the command that the arguments name. */
#pragma once

int cli_dispatch(int count, char **arguments); /* returns the exit status */
