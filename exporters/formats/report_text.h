/* report_text.h: what the reports for people have in common. The caller frees the strings. Pure functions. */
#pragma once

#include "exporters/formats/render_options.h"
#include "model/profile.h"

#define PLUS_MINUS "\u00b1"

/* To three digits: in that unit, or in that of the shown column. */
char *report_amount(const char *unit, int64_t value);
char *report_value(const Profile *profile, int64_t value);
char *report_change(const Profile *profile, int64_t change); /* with its sign */
char *report_error(const Profile *profile, const Estimate *estimate);
/* For a change that is within noise: a tilde, or else a blank; words to follow it, or else none. */
const char *report_noise_mark(const Profile *profile, const Estimate *estimate);
const char *report_noise_remark(const Profile *profile, const Estimate *estimate);
char *report_frame(const Frame *frame);                /* with its file and line, if it has those */
char *report_pause(const JvmEvent *pause);             /* what it was, with no time */
const char *report_value_type(const Profile *profile); /* of the shown column, as people call it */
char *report_title(const Profile *profile, const RenderOptions *options);
/* Of the profile's own coverage or of its base's: the time; the samples and their intervals. */
char *report_time(const Profile *profile, const Coverage *coverage);
char *report_samples(const Profile *profile, const Coverage *coverage);
/* Both of both, as sentences. */
GStrv report_coverage(const Profile *profile);
bool report_is_coverage(const char *sentence);
/* What was measured and how far it can be trusted, as lines of text. */
void report_append_heading(GString *out, const Profile *profile, const RenderOptions *options);
void report_append_line(GString *out, const char *label, const char *text);

static inline double percent_of(int64_t part, int64_t whole)
{
    return 100.0 * (double)part / (double)MAX(whole, 1);
}
