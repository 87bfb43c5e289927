/* heap_paths.h: the agent's chains from a root to a class, as JSON. A pure function.
 * Memory: in proportion to the agent's reply, of which it reads at most LISTING_LIMIT paths. */
#pragma once

#include "bytecode/bytes.h"

#include <jansson.h>

json_t *heap_paths_describe(ByteReader reader);
