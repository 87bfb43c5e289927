/* report_text.h: what the reports for people have in common. The caller frees the strings. */
#pragma once

#include "profile/profile.h"

/* In the unit of the shown column, to three digits. */
char *report_value(const Profile *profile, int64_t value);
char *report_change(const Profile *profile, int64_t change); /* with its sign */
char *report_title(const Profile *profile);
char *report_time(const Profile *profile);
/* What was measured and how far it can be trusted, as lines of text. */
void report_append_heading(GString *out, const Profile *profile);
void report_append_line(GString *out, const char *label, const char *text);

static inline double percent_of(int64_t part, int64_t whole)
{
    return 100.0 * (double)part / (double)MAX(whole, 1);
}
