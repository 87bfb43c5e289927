/* log.h: writes each entry as one line on stderr, whatever the message holds.
 * Threads: any; it takes no lock.
 * Memory: nothing is buffered. */
#pragma once
#include <glib.h>

typedef enum { LOG_DEBUG, LOG_INFO, LOG_WARN, LOG_ERROR } LogLevel;
typedef enum { LOG_AS_TEXT, LOG_AS_JSON } LogFormat;

extern const char *const log_level_names[]; /* ends with NULL */

void log_configure(LogLevel lowest, LogFormat format);
void log_write(LogLevel level, const char *format, ...) G_GNUC_PRINTF(2, 3);
