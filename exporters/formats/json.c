/* The call tree for the viewer in web/, and for scripts. docs/reports.md has the fields. */
#include "base/clock.h"
#include "base/text.h"
#include "exporters/formats/call_paths.h"
#include "exporters/formats/formats.h"
#include "exporters/formats/line_table.h"
#include "exporters/formats/report_text.h"
#include "exporters/formats/waits_text.h"
#include "model/own_code.h"

#include <inttypes.h>
#include <math.h>

enum { SHOWN_HISTOGRAMS = 50, FRAME_BYTES = 64 };

static void append_string(GString *out, const char *before, const char *text)
{
    text_append_json(g_string_append_c(g_string_append(out, before), '"'), text);
    g_string_append_c(out, '"');
}

/* There are millions of these, and printf would take most of the time. */
static void append_number(GString *out, uint64_t number)
{
    char text[24], *at = text + sizeof text;
    *--at = ',';
    do {
        *--at = (char)('0' + number % 10);
    } while (number /= 10);
    g_string_append_len(out, at, text + sizeof text - at);
}

static void end_array(GString *out)
{
    g_string_append_c(g_string_truncate(out, out->len - (out->str[out->len - 1] == ',')), ']');
}

static void append_frames(Body *body, const GArray *frames)
{
    static const char *const kinds[] = { "java", "java", "java",   "class", "native",
                                         "c++",  "stub", "kernel", "mark",  "label" };
    g_string_append(body->text, ",\n\"frames\":[");
    for (guint i = 0; i < frames->len && body_has_room(body); i++) {
        append_string(body->text, "[", g_array_index(frames, Call, i).name);
        append_string(body->text, ",", kinds[g_array_index(frames, Call, i).kind]);
        g_string_append(body->text, "],");
    }
    end_array(body->text);
}

/* Notes the position of each name in the frames. */
static void append_calls(Body *body, const Profile *profile, CallPaths *paths, GHashTable *positions)
{
    GString *out = body->text;
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(Call));
    g_string_append(out, ",\n\"calls\":[");
    for (guint i = 0; i < paths->paths->len && body_has_room(body); i++) {
        for (guint depth = call_paths_open(paths, i); depth < paths->calls->len; depth++) {
            const Call *call = call_at(paths, depth);
            void *position;
            if (!g_hash_table_lookup_extended(positions, call->name, NULL, &position)) {
                g_hash_table_insert(positions, (void *)(uintptr_t)call->name, position = GUINT_TO_POINTER(frames->len));
                g_array_append_val(frames, *call);
                allowance_take(body->allowance, FRAME_BYTES);
            }
            Estimate self = depth + 1 == paths->calls->len ? call_path_at(paths, i)->self : (Estimate){ 0 };
            append_number(out, GPOINTER_TO_UINT(position));
            append_number(out, depth + 1);
            append_number(out, (uint64_t)self.value);
            if (profile->has_base)
                append_number(out, (uint64_t)self.base);
        }
    }
    end_array(out);
    append_frames(body, frames);
}

static void append_deviation(GString *out, float variance)
{
    double deviation = fmin(sqrt((double)variance), 0x1p62);
    if (deviation == 0 || deviation >= 100)
        append_number(out, (uint64_t)llround(deviation));
    else
        g_string_append_printf(out, "%.3g,", deviation);
}

static void append_deviations(Body *body, const Profile *profile, const CallPaths *paths)
{
    g_string_append(body->text, ",\n\"deviations\":[");
    for (guint i = 0; i < paths->paths->len && body_has_room(body); i++) {
        const Estimate *self = &call_path_at(paths, i)->self;
        append_deviation(body->text, self->variance);
        if (profile->has_base) {
            append_deviation(body->text, self->noise);
            append_deviation(body->text, self->base_noise);
        }
    }
    end_array(body->text);
}

static void append_lines(Body *body, const GArray *lines, GHashTable *positions)
{
    g_string_append(body->text, ",\n\"lines\":[");
    for (guint i = 0; i < lines->len && body_has_room(body); i++) {
        const LineSum *line = &g_array_index(lines, LineSum, i);
        if (line->total.value == 0)
            continue;
        append_number(g_string_append_c(body->text, '['),
                      GPOINTER_TO_UINT(g_hash_table_lookup(positions, line->frame->name)));
        append_string(body->text, "", line->frame->file);
        append_number(g_string_append_c(body->text, ','), line->frame->line);
        append_number(body->text, (uint64_t)line->total.value);
        append_deviation(body->text, line->total.variance);
        end_array(body->text);
        g_string_append_c(body->text, ',');
    }
    end_array(body->text);
}

/* Empties the positions. */
static void append_own_code(Body *body, const GArray *lines, GHashTable *positions)
{
    g_string_append(body->text, ",\n\"own_code\":[");
    for (guint i = 0; i < lines->len && body_has_room(body); i++) {
        const Frame *frame = g_array_index(lines, LineSum, i).frame;
        void *position;
        if (g_hash_table_steal_extended(positions, frame->name, NULL, &position) && frame_is_own(frame))
            append_number(body->text, GPOINTER_TO_UINT(position));
    }
    end_array(body->text);
}

static void append_coverage(GString *out, const Profile *profile, const Coverage *coverage, const char *prefix)
{
    g_string_append_printf(out, ",\"%sfrom\":%.3f,\"%sto\":%.3f,\"%ssampled_seconds\":%.3f", prefix,
                           in_seconds(clock_to_unix(coverage->start)), prefix, in_seconds(clock_to_unix(coverage->end)),
                           prefix, in_seconds(coverage->duration));
    if (!coverage->taken_is_guessed)
        g_string_append_printf(out, ",\"%ssamples\":%" PRId64, prefix, coverage->taken[profile_shown_pair(profile)]);
    const char *unit = profile_type_interval_unit(profile->type);
    if (unit && coverage->intervals.finest > 0 && !coverage->taken_is_guessed)
        g_string_append_printf(out,
                               ",\"%sintervals\":{\"finest\":%" PRId64 ",\"coarsest\":%" PRId64 ",\"unit\":\"%s\"}",
                               prefix, coverage->intervals.finest, coverage->intervals.coarsest, unit);
}

static void append_waits(GString *out, const char *key, GHashTable *by_name)
{
    g_autoptr(GPtrArray) names = waits_rank(by_name, SHOWN_HISTOGRAMS);
    g_string_append_printf(out, ",\n\"%s\":[", key);
    for (guint i = 0; i < names->len; i++) {
        const Waits *waits = g_hash_table_lookup(by_name, names->pdata[i]);
        append_string(out, "{\"name\":", names->pdata[i]);
        g_string_append_printf(out, ",\"delay\":%" PRId64 ",\"counts\":[", waits->delay);
        for (int length = 0; length < WAIT_CLASSES; length++)
            append_number(out, (uint64_t)waits->counts[length]);
        end_array(out);
        g_string_append(out, "},");
    }
    end_array(out);
}

void json_encode(const Profile *profile, const RenderOptions *options, Body *body)
{
    g_autoptr(CallPaths) paths = call_paths_create(profile, false);
    g_autofree char *title = report_title(profile, options);
    GString *out = body->text;
    append_string(out, "{\"title\":", title);
    append_string(out, ",\"value\":", profile_shown(profile)->value.type);
    append_string(out, ",\"unit\":", profile_shown(profile)->value.unit);
    g_string_append_printf(out, ",\"total\":%" PRId64, profile_total(profile, profile->shown_column));
    append_coverage(out, profile, &profile->covered, "");
    if (profile->has_base) {
        g_string_append_printf(out, ",\"base_total\":%" PRId64 ",\"base_coarseness\":%g",
                               profile_base_total(profile, profile->shown_column), profile_base_coarseness(profile));
        append_coverage(out, profile, &profile->base, "base_");
    }
    g_string_append_printf(
        out, ",\"looks\":{\"reverse\":%s,\"width\":%" PRId64 ",\"height\":%" PRId64 ",\"minwidth\":%g},\"notes\":[",
        options->reverse ? "true" : "false", options->width, options->frame_height, options->least_width);
    for (guint i = 0; i < profile->comments->len; i++)
        append_string(out, i ? "," : "", profile->comments->pdata[i]);
    end_array(out);
    append_waits(out, "waits_by_class", profile->waits.by_class);
    append_waits(out, "waits_by_thread", profile->waits.by_thread);
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    append_calls(body, profile, paths, positions);
    append_deviations(body, profile, paths);
    g_autoptr(GArray) lines = line_table_create(profile);
    append_lines(body, lines, positions);
    append_own_code(body, lines, positions);
    g_string_append(out, "}\n");
}
