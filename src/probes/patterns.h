/* patterns.h: patterns for methods, such as com.acme.Example.loop*. One that starts with ! excludes. A list of
 * patterns ends with NULL.
 * Threads: any; it keeps no state. */
#pragma once

#include <glib.h>
#include <stdbool.h>

bool patterns_check(char **patterns, GError **error);
bool patterns_choose(char **patterns, const char *method);
/* Appends, as the agent takes them, patterns for the signatures of the classes that can have such methods. */
void patterns_append_classes(GString *out, char **patterns);
bool patterns_reach_class(char **patterns, const char *signature); /* whether one of those matches */
/* Whether the part of a pattern before its last dot matches a class. */
bool patterns_name_class(const char *pattern, const char *class_name);
