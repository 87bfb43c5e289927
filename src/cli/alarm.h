/* alarm.h: when --loop or --timeout is due: after a duration, or at a time of day. Plain data.
 * Threads: any. */
#pragma once

#include "cli/options.h"

#include <stdint.h>

enum { ANY_TIME = -1 };

/* All zeros if the option is not given. */
typedef struct {
    bool is_set;
    int64_t duration;         /* or 0, and then: */
    int hour, minute, second; /* local; the first two may be ANY_TIME */
} Alarm;

bool alarm_parse(const Options *options, const char *name, Alarm *alarm, GError **error);
/* The next time after now, by clock_now(); INT64_MAX if it is not set. */
int64_t alarm_next(const Alarm *alarm);
