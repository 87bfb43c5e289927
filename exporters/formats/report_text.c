#include "exporters/formats/report_text.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

#include <inttypes.h>
#include <string.h>

char *report_amount(const char *unit, int64_t value)
{
    return strcmp(unit, "nanoseconds") == 0 ? units_format_duration(value)
           : strcmp(unit, "bytes") == 0     ? units_format_size(value)
                                            : units_format_count(value);
}

char *report_value(const Profile *profile, int64_t value)
{
    return report_amount(profile_shown(profile)->value.unit, value);
}

char *report_error(const Profile *profile, const Estimate *estimate)
{
    g_autofree char *amount = report_value(profile, estimate_error(estimate));
    return g_strconcat(PLUS_MINUS, amount, NULL);
}

const char *report_noise_mark(const Profile *profile, const Estimate *estimate)
{
    return estimate_is_significant(estimate, profile_base_coarseness(profile)) ? " " : "~";
}

const char *report_noise_remark(const Profile *profile, const Estimate *estimate)
{
    return estimate_is_significant(estimate, profile_base_coarseness(profile)) ? "" : ", within noise";
}

char *report_change(const Profile *profile, int64_t change)
{
    g_autofree char *amount = report_value(profile, change);
    return g_strconcat(change > 0 ? "+" : "", amount, NULL);
}

char *report_frame(const Frame *frame)
{
    return frame->line && *frame->file ? g_strdup_printf("%s (%s:%u)", frame->name, frame->file, frame->line)
                                       : g_strdup(frame->name);
}

char *report_pause(const JvmEvent *pause)
{
    const char *kind = pause->kind == JVM_EVENT_GC          ? "GC pause"
                       : pause->kind == JVM_EVENT_SAFEPOINT ? "safepoint"
                                                            : "stretch of throttling";
    return g_strdup_printf("%s (%s)", kind, label_set_get(pause->labels, LABEL_CAUSE));
}

/* pprof's readers know them by Go's word. */
const char *report_value_type(const Profile *profile)
{
    const Column *column = profile_shown(profile);
    return events_hold(column->events, EVENT_THREADS) ? "threads" : column->value.type;
}

char *report_title(const Profile *profile, const RenderOptions *options)
{
    if (options->title)
        return g_utf8_make_valid(options->title, -1);
    const ProfileType *type = profile->type;
    const Resource *resource = profile->resources->len == 1 ? profile->resources->pdata[0] : NULL;
    return g_strdup_printf("%s%s%s", type->alias ? type->alias : type->name, resource ? " of " : "",
                           resource ? resource->service_name : "");
}

char *report_time(const Profile *profile, const Coverage *coverage)
{
    if (clock_to_unix(coverage->end) == 0)
        return g_strdup("a time that the file does not give");
    g_autofree char *start = text_from_unix_time(clock_to_unix(coverage->start));
    g_autofree char *end = text_from_unix_time(clock_to_unix(coverage->end));
    g_autofree char *sampled = units_format_duration(coverage->duration);
    bool snapshot = !(profile_shown(profile)->events & ~events_where(event_is_snapshot));
    return snapshot ? g_steal_pointer(&end) : g_strdup_printf("%s to %s, sampled for %s", start, end, sampled);
}

char *report_samples(const Profile *profile, const Coverage *coverage)
{
    if (coverage->taken_is_guessed)
        return g_strdup("the file does not say how many were taken, so its errors are guesses");
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" PRId64 " taken", coverage->taken[profile_shown_pair(profile)]);
    const char *unit = profile_type_interval_unit(profile->type);
    Intervals intervals = coverage->intervals;
    if (!unit || intervals.finest == 0)
        return g_string_free(text, FALSE);
    g_autofree char *finest = report_amount(unit, intervals.finest);
    g_autofree char *coarsest = report_amount(unit, intervals.coarsest);
    if (intervals.finest == intervals.coarsest)
        g_string_append_printf(text, ", at an interval of %s", finest);
    else
        g_string_append_printf(text, ", at intervals from %s to %s", finest, coarsest);
    return g_string_free(text, FALSE);
}

#define COVERS "covers "
#define BASE_COVERS "the base covers "

GStrv report_coverage(const Profile *profile)
{
    char **sentences = g_new0(char *, 3);
    for (int i = 0; i <= profile->has_base; i++) {
        g_autofree char *time = report_time(profile, i ? &profile->base : &profile->covered);
        g_autofree char *samples = report_samples(profile, i ? &profile->base : &profile->covered);
        sentences[i] = g_strdup_printf("%s%s; samples: %s", i ? BASE_COVERS : COVERS, time, samples);
    }
    return sentences;
}

bool report_is_coverage(const char *sentence)
{
    return g_str_has_prefix(sentence, COVERS) || g_str_has_prefix(sentence, BASE_COVERS);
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
    g_autofree char *text =
        strcmp(value->unit, "count") == 0
            ? g_strdup_printf("%s %s", rounded, report_value_type(profile))
            : g_strdup_printf("%s of %s (%" PRId64 " %s)", rounded, value->type, total, value->unit);
    report_append_line(out, label, text);
}

static void append_coverage(GString *out, const Profile *profile)
{
    Estimate total = profile_total_estimate(profile);
    g_autofree char *time = report_time(profile, &profile->covered);
    g_autofree char *samples = report_samples(profile, &profile->covered);
    g_autofree char *error = report_error(profile, &total);
    g_autofree char *line = g_strdup_printf("%s; the total's sampling error is %s", samples, error);
    report_append_line(out, "Time", time);
    report_append_line(out, "Samples", line);
    if (!profile->has_base)
        return;
    g_autofree char *base_time = report_time(profile, &profile->base);
    g_autofree char *base_samples = report_samples(profile, &profile->base);
    g_autofree char *base_line = g_strdup_printf("%s; samples: %s", base_time, base_samples);
    g_autofree char *change = report_change(profile, total.value - total.base);
    g_autofree char *change_line = g_strdup_printf("%s%s; in a table, ~ marks a change that is within noise", change,
                                                   report_noise_remark(profile, &total));
    report_append_line(out, "Against", base_line);
    report_append_line(out, "Change", change_line);
}

void report_append_heading(GString *out, const Profile *profile, const RenderOptions *options)
{
    if (options->title)
        report_append_line(out, "Title", options->title);
    append_total(out, profile, "Total", profile_total(profile, profile->shown_column));
    if (profile->has_base)
        append_total(out, profile, "Base", profile_base_total(profile, profile->shown_column));
    for (guint i = 0; i < profile->resources->len; i++) {
        const Resource *resource = profile->resources->pdata[i];
        g_autofree char *who = g_strdup_printf("%s, pid %d, Java %s", resource->service_name, resource->pid,
                                               resource->java_version ? resource->java_version : "unknown");
        if (resource->pid)
            report_append_line(out, "JVM", who);
    }
    append_coverage(out, profile);
    for (guint i = 0; i < profile->comments->len; i++)
        report_append_line(out, "Note", profile->comments->pdata[i]);
}
