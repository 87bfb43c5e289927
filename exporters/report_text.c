#include "exporters/report_text.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>
#include <string.h>

char *report_value(const Profile *profile, int64_t value)
{
    const char *unit = profile_shown(profile)->value.unit;
    return strcmp(unit, "nanoseconds") == 0 ? units_format_duration(value)
           : strcmp(unit, "bytes") == 0     ? units_format_size(value)
                                            : units_format_count(value);
}

char *report_change(const Profile *profile, int64_t change)
{
    g_autofree char *amount = report_value(profile, change);
    return g_strconcat(change > 0 ? "+" : "", amount, NULL);
}

char *report_title(const Profile *profile)
{
    if (profile->looks.title)
        return g_utf8_make_valid(profile->looks.title, -1);
    const ProfileType *type = profile->type;
    const Subject *subject = profile->subjects->len == 1 ? profile->subjects->pdata[0] : NULL;
    return g_strdup_printf("%s%s%s", type->alias ? type->alias : type->name, subject ? " of " : "",
                           subject ? subject->service_name : "");
}

char *report_time(const Profile *profile)
{
    g_autofree char *start = text_from_unix_time(clock_to_unix(profile->start));
    g_autofree char *end = text_from_unix_time(clock_to_unix(profile->end));
    g_autofree char *sampled = units_format_duration(profile->duration);
    bool snapshot = !(profile_shown(profile)->events & ~EVENTS_SNAPSHOT);
    return snapshot ? g_steal_pointer(&end) : g_strdup_printf("%s to %s, sampled for %s", start, end, sampled);
}

void report_append_line(GString *out, const char *label, const char *text)
{
    g_string_append_printf(out, "%-8s", label);
    text_append_printable(out, text, "");
    g_string_append_c(out, '\n');
}

static void append_total(GString *out, const Profile *profile, const char *label, int64_t total)
{
    const ValueType *value = &profile_shown(profile)->value;
    g_autofree char *rounded = report_value(profile, total);
    g_autofree char *text = strcmp(value->unit, "count") == 0 ? g_strdup_printf("%s %s", rounded, value->type)
                                                              : g_strdup_printf("%s of %s (%" PRId64 " %s)", rounded,
                                                                                value->type, total, value->unit);
    report_append_line(out, label, text);
}

void report_append_heading(GString *out, const Profile *profile)
{
    if (profile->looks.title)
        report_append_line(out, "Title", profile->looks.title);
    append_total(out, profile, "Total", profile_total(profile, profile->shown_column));
    if (profile->has_base)
        append_total(out, profile, "Base", profile_base_total(profile, profile->shown_column));
    for (guint i = 0; i < profile->subjects->len; i++) {
        const Subject *subject = profile->subjects->pdata[i];
        g_autofree char *who = g_strdup_printf("%s, pid %d, Java %s", subject->service_name, subject->pid,
                                               subject->java_version ? subject->java_version : "unknown");
        if (subject->pid)
            report_append_line(out, "JVM", who);
    }
    g_autofree char *when = report_time(profile);
    report_append_line(out, "Time", when);
    for (guint i = 0; i < profile->comments->len; i++)
        report_append_line(out, "Note", profile->comments->pdata[i]);
}
