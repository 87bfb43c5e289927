/* java_names.h: the parts of Java's names and method descriptors. Pure functions. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The length of a.b in a.b.c: a method's class, or a class's package. 0 if there is no dot. */
size_t java_name_owner_length(const char *name);
/* a/b/ for the method a.b.C.run or a.b.C.run(java.lang.String), or "" if it has no package. The caller frees it. */
char *java_name_directory(const char *method);
/* int for I, and so on; NULL if the letter is that of no primitive type. */
const char *java_name_of_primitive(char letter);
/* (int, java.lang.String[]) for (I[Ljava/lang/String;)V, or nothing for what is no descriptor. */
void java_name_append_parameters(GString *out, const char *descriptor, bool without_packages);
