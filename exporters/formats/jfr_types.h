/* jfr_types.h: the types of our JFR files, and the encoding of their numbers and strings. Pure functions. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef enum {
    JFR_METADATA,
    JFR_CONSTANTS,
    JFR_BOOLEAN = 4,
    JFR_INT = 10,
    JFR_LONG,
    JFR_STRING = 20,
    JFR_CLASS,
    JFR_THREAD,
    JFR_CLASS_LOADER,
    JFR_FRAME_TYPE,
    JFR_THREAD_STATE,
    JFR_STACK_TRACE,
    JFR_STACK_FRAME,
    JFR_METHOD,
    JFR_PACKAGE,
    JFR_SYMBOL,
    JFR_GC_NAME,
    JFR_GC_CAUSE,
    JFR_EXECUTION_SAMPLE = 101,
    JFR_ALLOCATION_SAMPLE,
    JFR_MONITOR_ENTER,
    JFR_THREAD_PARK,
    JFR_OTHER_SAMPLE,
    JFR_GARBAGE_COLLECTION,
    JFR_OTHER_PAUSE,
    JFR_WALL_SAMPLE,
    JFR_LIVE_OBJECT,
    JFR_MALLOC,
    JFR_FREE,
    JFR_NATIVE_LOCK,
    JFR_PROFILE,
    JFR_CONTENT_TYPE = 200,
    JFR_LABEL,
    JFR_TIMESTAMP,
    JFR_TIMESPAN,
    JFR_DATA_AMOUNT,
} JfrType;

void jfr_put(GByteArray *out, uint64_t number);
void jfr_put_string(GByteArray *out, const char *text);
/* An event starts with its own size, which is known only at its end. */
guint jfr_begin_event(GByteArray *out, JfrType type, uint64_t ticks);
void jfr_end_event(GByteArray *out, guint start);
void jfr_end_event_before(GByteArray *out, guint start, guint rest); /* that many more bytes of it follow */
/* Readers keep constants from one chunk to the next unless this id differs. */
void jfr_put_metadata(GByteArray *out, uint64_t id);
