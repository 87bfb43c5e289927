/* readers.h: the memory that all clients share for large replies. One reply is built at a time, within what the
 * replies that are still being sent have left.
 * Ownership: a large reply counts against the budget until its body is released.
 * Threads: any. A mutex is held while a reply is built, and comes before all other locks.
 * Memory: three times history.memory, and at least 48 MiB. */
#pragma once
#include "http/exchange.h"

/* It writes into the body, and leaves the reply's own empty unless that is an error. */
typedef Reply ReplyBuilder(Body *body, void *context);

/* Building must not wait for a JVM. advice says how to ask for less. */
Reply readers_build(const Request *request, ReplyBuilder *build, void *context, const char *advice);
