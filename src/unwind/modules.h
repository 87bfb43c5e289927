/* modules.h: the executables and libraries that a process has loaded. One that is used is checked once an epoch,
 * since another may be loaded in its place. What is returned stays valid until modules_trim().
 * Ownership: it owns the modules and their symbols, and borrows the memory.
 * Threads: the JVM's.
 * Memory: 4,096 modules. */
#pragma once
#include "unwind/module.h"

typedef struct Modules Modules;

/* maps_fd stays the caller's. */
Modules *modules_create(Memory *memory, int maps_fd);
void modules_destroy(Modules *modules);
/* Returns whether any module went, so that caches of addresses must go too. */
bool modules_trim(Modules *modules);
bool modules_have_gone(const Modules *modules); /* since then */
Module *modules_find(Modules *modules, uint64_t pc);
