/* The input is an unzipped file for `sidelight report`. It is merged with itself, compared with itself, and written
 * out. */
#include "exporters/formats/formats.h"
#include "exporters/readers/pprof_reader.h"

enum { FEW_SAMPLES = 1000 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) file = g_bytes_new_static(data, size);
    g_autoptr(SavedProfiles) saved = saved_profiles_create();
    g_autoptr(GError) error = NULL;
    bool read = saved_profiles_add(saved, file, &error);
    g_assert_true(read == !error);
    if (!read)
        return 0;
    g_assert_true(saved_profiles_add(saved, file, NULL));
    for (const Format *format = formats; format->name; format++) {
        ProfileOptions options = { .exact_labels = size % 2, .with_times = format->needs_times };
        g_autoptr(Profile) profile = profile_build(saved->type, saved->windows, options);
        if (format->compares && size % 3 && !profile_add_base(profile, saved->windows, (Scaling)(size % 3 - 1)))
            continue;
        /* JFR has an event for each sample, and takes seconds to reach its limit. */
        g_autoptr(Body) body = body_create(NULL);
        if (format->encode != jfr_encode || profile_total(profile, 0) < FEW_SAMPLES)
            format->encode(profile, &(RenderOptions){ 0 }, body);
    }
    return 0;
}
