/* loaded_classes.h: looks for classes among all that a JVM has loaded. That takes two or three reads for each.
 * Threads: the one that uses the Memory. It keeps no state. */
#pragma once
#include "hotspot/layout.h"

/* The position of the first of some names, which have slashes and end with NULL, that a class has. -1 if none has, or
 * if the JVM's tables do not lead to its classes, as in JDK 8. */
int loaded_classes_find(Memory *memory, const Layout *layout, const char *const *names);
