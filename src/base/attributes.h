/* attributes.h: an ordered list of key=value strings in which each key appears once.
 * Ownership: the array owns its keys and values, and frees them with itself.
 * Threads: no lock inside; many may read a list that nobody changes. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct {
    char *key, *value;
} Attribute;

GArray *attributes_create(void);
/* Copies both as valid UTF-8. A later value replaces an earlier one; NULL and "" are left out. */
void attributes_set(GArray *attributes, const char *key, const char *value);
void attributes_set_all(GArray *attributes, const GArray *others);
const char *attributes_get(const GArray *attributes, const char *key);
/* Adds "key=value,key=value", or nothing if any of it is wrong. */
bool attributes_parse(GArray *attributes, const char *text, bool percent_encoded, GError **error);
