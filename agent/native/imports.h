/* imports.h: makes the loaded libraries call hooks in place of some functions, by changing their tables of imports. No
 * code is patched. An entry is changed only if it leads to the function that the process at large uses, or is sure to
 * once it is bound, so a library with an allocator of its own keeps that.
 * Threads: the worker switches. A thread that asks the JVM for a native function also hooks the new libraries. */
#pragma once
#include "agent/core/unsafe_methods.h"

#include <stdbool.h>

/* What a hook calls. They are set before any hook can be reached, and never change. */
extern AnyFunction *real_functions[HOOKED_FUNCTIONS];

/* For the functions from first on. Hooks of NULL put the real ones back. Returns a SourceState. */
uint32_t imports_switch(HookedFunction first, HookedFunction end, AnyFunction *const hooks[HOOKED_FUNCTIONS]);
/* Hooks the libraries that have been loaded since. Returns whether there are any hooks. */
bool imports_catch_up(void);
