#include "cli/alarm.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/units.h"

#include <string.h>
#include <time.h>

#define LONGEST (HOUR * 24 * 365)

static bool parse_part(const char *text, int highest, bool may_be_any, int *part)
{
    gint64 number = ANY_TIME;
    bool parsed =
        (may_be_any && strcmp(text, "*") == 0) || g_ascii_string_to_signed(text, 10, 0, highest, &number, NULL);
    *part = (int)number;
    return parsed;
}

static bool parse_time_of_day(const char *text, Alarm *alarm)
{
    g_auto(GStrv) parts = g_strsplit(text, ":", 3);
    return parse_part(parts[0], 23, true, &alarm->hour) &&
           parse_part(parts[1], 59, alarm->hour == ANY_TIME, &alarm->minute) &&
           (!parts[2] || parse_part(parts[2], 59, false, &alarm->second));
}

bool alarm_parse(const Options *options, const char *name, Alarm *alarm, GError **error)
{
    const char *text = options_get(options, name);
    *alarm = (Alarm){ text != NULL };
    if (!text)
        return true;
    bool parsed = strchr(text, ':') ? parse_time_of_day(text, alarm)
                                    : (units_parse_seconds(text, &alarm->duration) ||
                                       units_parse_duration(text, &alarm->duration, NULL)) &&
                                          alarm->duration >= SECOND && alarm->duration <= LONGEST;
    return parsed ||
           fail(error, "--%s %s is neither a time from 1s to 365d, nor a time of day such as 18:30:00", name, text);
}

int64_t alarm_next(const Alarm *alarm)
{
    if (!alarm->is_set || alarm->duration)
        return alarm->is_set ? clock_now() + alarm->duration : INT64_MAX;
    /* Whoever has woken a moment early must not be due again at once. */
    time_t now = (clock_to_unix(clock_now()) + SECOND / 2) / SECOND;
    struct tm due;
    localtime_r(&now, &due);
    due.tm_hour = alarm->hour == ANY_TIME ? due.tm_hour : alarm->hour;
    due.tm_min = alarm->minute == ANY_TIME ? due.tm_min : alarm->minute;
    due.tm_sec = alarm->second;
    for (;; ++*(alarm->hour != ANY_TIME ? &due.tm_mday : alarm->minute != ANY_TIME ? &due.tm_hour : &due.tm_min)) {
        struct tm tried = due;
        tried.tm_isdst = alarm->hour == ANY_TIME ? due.tm_isdst : -1;
        time_t time = mktime(&tried);
        if (time > now)
            return clock_from_unix(time * SECOND);
    }
}
