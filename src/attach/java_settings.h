/* java_settings.h: one value from the text of a manifest, a properties file or a YAML file. The text may be NULL.
 * Ownership: the caller frees the value, which is valid UTF-8, or NULL if there is none.
 * Threads: any; it keeps no state.
 * Memory: a few times the text. YAML is read to a depth of 32. */
#pragma once
#include <glib.h>

char *manifest_value(const GString *text, const char *key); /* of the main section */
/* Spring's files may have several documents, of which the first holds for every profile. */
char *properties_value(const GString *text, const char *key);
char *yaml_value(const GString *text, const char *key); /* a.b is also b within a */
