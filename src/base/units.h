/* units.h: quantities as people write them: 10s, "1h 30m", 512k, 4Mi, "4 MiB".
 * Ownership: the caller frees formatted text.
 * Threads: any; it keeps no state. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A bare number other than 0 is refused: seconds and milliseconds are equally likely meant. */
bool units_parse_duration(const char *text, int64_t *nanoseconds, GError **error);
/* k, m and g are powers of 1024, as on a Java command line. kB, MB and GB are powers of 1000. */
bool units_parse_size(const char *text, int64_t *bytes, GError **error);
bool units_parse_count(const char *text, int64_t *count, GError **error);
/* A decimal number of seconds, exact to the nanosecond. */
bool units_parse_seconds(const char *text, int64_t *nanoseconds);

/* For people: three digits at most. */
char *units_format_duration(int64_t nanoseconds);
char *units_format_size(int64_t bytes);
char *units_format_count(int64_t count);
