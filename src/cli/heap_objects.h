/* heap_objects.h: the tables of `heap --paths` and `heap --instances`. Pure; the caller frees the text. */
#pragma once
#include <glib.h>
#include <jansson.h>

GString *heap_objects_table(const json_t *answer);
