#include "saved_reports.h"

#include "exporters/formats/formats.h"
#include "exporters/readers/saved_profiles.h"

enum { FEW_SAMPLES = 1000 };

static void write_reports(const SavedProfiles *saved, const ProfileType *type, int column, size_t choice)
{
    for (const Format *format = formats; format->name; format++) {
        if (saved_profiles_have_base(saved) && !format->compares)
            continue;
        ProfileOptions options = { .exact_labels = choice % 2, .with_times = format->needs_times };
        SavedView view = { column, .has_all_columns = format->is_binary, .scaling = (Scaling)(choice / 3 % 2) };
        g_autoptr(GError) error = NULL;
        g_autoptr(Profile) profile = saved_profiles_build(saved, type, options, view, &error);
        g_assert_true(!profile != !error);
        /* JFR has an event for each sample, and takes seconds to reach its limit. */
        g_autoptr(Body) body = body_create(NULL);
        if (profile && (format->encode != jfr_encode || profile_total(profile, 0) < FEW_SAMPLES))
            format->encode(profile, &(RenderOptions){ 0 }, body);
    }
}

void report_saved_file(const uint8_t *data, size_t size, const char *type_name, int column)
{
    g_autoptr(GBytes) file = g_bytes_new_static(data, size);
    SavedHints hints = { type_name ? profile_type_find(type_name) : NULL, size % 5 ? 0 : FEW_SAMPLES };
    g_autoptr(SavedProfiles) saved = saved_profiles_create(hints);
    g_autoptr(GError) error = NULL;
    bool read = saved_profiles_add(saved, "first", file, false, &error);
    g_assert_true(read == !error);
    if (!read)
        return;
    g_assert_true(saved_profiles_add(saved, "second", file, size % 3, NULL));
    const ProfileType *type = saved_profiles_type(saved);
    g_free(saved_profiles_other_events(saved, type));
    column %= type->column_count;
    read = saved_profiles_settle(saved, type, column, &error);
    g_assert_true(read == !error);
    if (read)
        write_reports(saved, type, column, size);
}
