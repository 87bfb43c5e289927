/* endpoints.h: finds the entry that counts the requests of a name. Threads: any. Only a new name takes a lock.
 * Memory: ENDPOINT_LIMIT names. */
#pragma once
#include "agent/protocol.h"

#include <stddef.h>

/* The first entry if there is no room. The name is shorter than SPAN_NAME_LIMIT. */
Endpoint *endpoints_find_or_add(Endpoints *endpoints, const char *name, size_t bytes);
void endpoints_forget(void); /* for when their memory has been cleared */
