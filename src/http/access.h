/* access.h: who may use a route. */
#pragma once
#include "http/exchange.h"

typedef enum { RIGHT_NONE, RIGHT_READ, RIGHT_CONTROL } Right;

bool access_check(const Settings *settings, const Request *request, Right needed, Reply *refusal);
bool access_check_token_file(const Settings *settings, GError **error);
