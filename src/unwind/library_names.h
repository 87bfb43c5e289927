/* library_names.h: a name for a library that is the same in every run, though Java's libraries unpack their native
 * parts under random names. Threads: any; it keeps no state. */
#pragma once

/* path is as in /proc/PID/maps, and soname may be NULL. content is hexadecimal digits that stand for the library's
 * bytes. The result is valid UTF-8, and the caller frees it. */
char *library_name(const char *path, const char *soname, const char *content);
