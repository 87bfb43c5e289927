/* intrinsics.h: the methods that JDK 8's compilers replace with code of their own. Later JDKs annotate theirs. It
 * keeps no state. */
#pragma once

#include "bytecode/class_file.h"

/* Marks them by name, and so with their overloads, for the rewriter to refuse. The class's name has dots. */
void intrinsics_mark(ClassFile *file, const char *class_name);
