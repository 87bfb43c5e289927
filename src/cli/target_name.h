/* target_name.h: the process that a command's TARGET names: a pid, a main class or jar, or jps for the only JVM.
 * Ownership: the caller closes the process.
 * Threads: the command's only thread. */
#pragma once
#include "base/error.h"

#include "attach/process.h"

#define TARGET_NAME_ERROR ERROR_DOMAIN("target-name")

enum { TARGET_NAME_UNKNOWN = 3 }; /* the code of the error for a word that is no JVM's name */

bool target_name_is_url(const char *name);
bool target_name_is_history(const char *name); /* a history.dir */
bool target_name_open(const char *name, Process *process, GError **error);
