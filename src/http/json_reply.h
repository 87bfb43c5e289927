/* json_reply.h: replies in JSON. Each function takes the value or the array that it is given. Pure functions. */
#pragma once

#include "http/exchange.h"

#include <jansson.h>

Reply reply_json(json_t *value);
/* Arrays are written one element at a time, so that a long one never exists as a tree. They start empty. */
void json_reply_add(GString *array, json_t *element);
Reply reply_json_array(GString *array);
/* The same in the body of a large reply. */
void json_body_add(Body *body, guint index, json_t *element);
Reply json_body_end(Body *body, guint length);
GString *json_append(GString *out, json_t *value); /* takes the value */
json_t *json_unix_seconds(int64_t time);
