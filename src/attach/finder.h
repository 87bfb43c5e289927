/* finder.h: watches /proc for the JVMs that the settings ask for.
 * Ownership: it borrows the settings.
 * Threads: the one that created it, on which the callback runs too.
 * Memory: a small entry for each living process that has had several threads, or that the settings list. */
#pragma once
#include "attach/process.h"
#include "config/settings.h"

typedef struct Finder Finder;
/* Called once for each process. The callee closes it. */
typedef void FinderCallback(Process process, void *context);

Finder *finder_create(const Settings *settings, FinderCallback *found, void *context);
void finder_destroy(Finder *finder);
/* Whether only certain pids are wanted, and each has been found. */
bool finder_has_found_all(const Finder *finder);
void finder_scan(Finder *finder);
void finder_forget(Finder *finder, int pid); /* so that it is found again; not from the callback */
bool finder_wants_program(const Settings *settings, const Process *process);
/* Whether this process, and its supervisor if it has one, have their PID namespace to themselves. */
bool finder_is_alone(bool supervised);
