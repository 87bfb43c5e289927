/* readers.h: the memory that all clients share for large replies. One is built at a time, with what the replies that are
 * still being read have left. Threads: any. */
#pragma once
#include "http/exchange.h"

/* It writes into the body, and leaves the reply's own empty unless that is an error. */
typedef Reply ReplyBuilder(Body *body, void *context);

/* Building must not wait for a JVM. advice says how to ask for less. */
Reply readers_build(const Request *request, ReplyBuilder *build, void *context, const char *advice);
