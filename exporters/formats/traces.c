/* Whole stacks, the heaviest first, each with its leaf on top. */
#include "base/text.h"
#include "exporters/formats/call_paths.h"
#include "exporters/formats/formats.h"
#include "exporters/formats/report_text.h"

#include <inttypes.h>
#include <string.h>

static int compare_ranks(const void *left, const void *right, void *profile)
{
    double first = estimate_rank(&((const CallPath *)left)->self, profile_base_coarseness(profile)),
           second = estimate_rank(&((const CallPath *)right)->self, profile_base_coarseness(profile));
    return (first < second) - (first > second);
}

static void append_trace(GString *out, const Profile *profile, const CallPaths *paths, const Estimate *self,
                         int64_t total)
{
    const ValueType *value = &profile_shown(profile)->value;
    g_string_append_printf(out, "\n--- %" PRId64 " %s (%.2f%%), error " PLUS_MINUS "%" PRId64, self->value,
                           strcmp(value->unit, "count") == 0 ? report_value_type(profile) : value->unit,
                           percent_of(self->value, total), estimate_error(self));
    if (profile->has_base)
        g_string_append_printf(out, ", change %+" PRId64 "%s", self->value - self->base,
                               report_noise_remark(profile, self));
    for (guint depth = paths->calls->len; depth-- > 0;) {
        g_string_append_printf(out, "\n  [%2u] ", paths->calls->len - 1 - depth);
        text_append_printable(out, call_at(paths, depth)->name, "");
    }
    g_string_append_c(out, '\n');
}

void traces_encode(const Profile *profile, const RenderOptions *options, Body *body)
{
    g_autoptr(CallPaths) paths = call_paths_create(profile, options->reverse);
    g_array_sort_with_data(paths->paths, compare_ranks, (void *)(uintptr_t)profile);
    report_append_heading(body->text, profile, options);
    int64_t limit = options->limit, total = profile_total(profile, profile->shown_column);
    for (guint i = 0; i < paths->paths->len && (limit == 0 || i < limit) && body_has_room(body); i++) {
        call_paths_open(paths, i);
        append_trace(body->text, profile, paths, &call_path_at(paths, i)->self, total);
    }
}
