/* access.h: who may use a route.
 * Threads: any. It keeps no state: the token's file is read for each request. */
#pragma once
#include "http/exchange.h"

typedef enum { RIGHT_NONE, RIGHT_READ, RIGHT_CONTROL } Right;

/* On false, *refusal is the reply to send, which the caller clears. */
bool access_check(const Settings *settings, const Request *request, Right needed, Reply *refusal);
bool access_check_token_file(const Settings *settings, GError **error);
