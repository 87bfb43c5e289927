/* sites.h: the Java frames that an address in a compiled method stands for, from its PcDescs and scopes. Sites are
 * kept with their blob, so blobs.h says who owns them and what bounds them.
 * Threads: the JVM's. */
#pragma once
#include "hotspot/hotspot.h"

/* NULL if the method cannot be named. Valid as long as the blob is. */
Site *site_at(Hotspot *vm, Blob *blob, uint64_t pc);
