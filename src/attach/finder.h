/* finder.h: watches /proc for the JVMs that the settings ask for. Threads: one. */
#pragma once
#include "attach/process.h"
#include "config/settings.h"

typedef struct Finder Finder;
/* Called once for each process. The callee closes it. */
typedef void FinderCallback(Process process, void *context);

Finder *finder_create(const Settings *settings, FinderCallback *found, void *context);
void finder_destroy(Finder *finder);
void finder_scan(Finder *finder);
/* Whether this process has its PID namespace to itself. */
bool finder_is_alone(void);
