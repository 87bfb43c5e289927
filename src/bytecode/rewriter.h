/* rewriter.h: puts probes into the methods of a class file. It is a pure function of its input.
 * A probed method keeps two more locals, set at its entry, and passes them on before each return and from a handler
 * around its whole body. So a call that is running when a probe comes or goes is not affected. */
#pragma once

#include "bytecode/class_file.h"

/* keys has one for each method, 0 for no probe. refusals, as long, gets a fixed text for each method that had to be
 * left as it was, and NULL for the others. */
GBytes *rewriter_add_probes(const ClassFile *file, const uint32_t *keys, const char **refusals);
