#include "exporters/push/pyroscope.h"

#include "base/attributes.h"
#include "base/gzip.h"
#include "base/packing.h"
#include "base/text.h"
#include "pyroscope.pb-c.h"

static char *as_identifier(const char *text)
{
    char *name = g_strconcat(g_ascii_isdigit(*text) ? "_" : "", text, NULL);
    return g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS, '_');
}

static bool is_label_of_samples(const char *name)
{
    bool found = false;
    for (Label label = 0; label < LABEL_LIMIT && label_types[label].key; label++) {
        g_autofree char *own = as_identifier(label_types[label].key);
        found = found || g_str_equal(own, name);
    }
    return found;
}

static GArray *series_labels(const Profile *profile)
{
    /* A series may have 30 labels. These tell little, and samples bring their own. */
    static const char *const left_out[] = {
        "host_arch", "os_type", "process_executable_name", "process_runtime_name", NULL,
    };
    const Resource *resource = profile->resources->pdata[0];
    GArray *labels = attributes_create();
    for (guint i = 0; i < resource->attributes->len; i++) {
        const Attribute *attribute = &g_array_index(resource->attributes, Attribute, i);
        g_autofree char *name = as_identifier(attribute->key);
        if (!g_str_has_prefix(name, "__") && !g_strv_contains(left_out, name) && !is_label_of_samples(name))
            attributes_set(labels, name, attribute->value);
    }
    g_autofree char *name = as_identifier(profile->type->pyroscope);
    attributes_set(labels, "service_name", resource->service_name);
    attributes_set(labels, "__name__", name);
    /* Or else it would subtract each memory profile from the next. */
    attributes_set(labels, "__delta__", "false");
    return labels;
}

GBytes *pyroscope_wrap(const Profile *profile, GBytes *pprof)
{
    g_autoptr(GPtrArray) scratch = scratch_create();
    g_autoptr(GArray) labels = series_labels(profile);
    Pyroscope__Series series = PYROSCOPE__SERIES__INIT;
    series.labels = scratch_zeros(scratch, labels->len * sizeof(void *));
    for (guint i = 0; i < labels->len; i++) {
        Pyroscope__Label label = PYROSCOPE__LABEL__INIT;
        label.name = g_array_index(labels, Attribute, i).key;
        label.value = g_array_index(labels, Attribute, i).value;
        series.labels[series.n_labels++] = scratch_copy(scratch, &label, sizeof label);
    }
    g_autoptr(GBytes) compressed = gzip_compress(pprof);
    g_autofree char *id = g_uuid_string_random();
    Pyroscope__RawProfile raw = PYROSCOPE__RAW_PROFILE__INIT;
    raw.pprof.data = (uint8_t *)unconst(g_bytes_get_data(compressed, &raw.pprof.len));
    raw.id = id;
    series.n_profiles = 1;
    series.profiles = &(Pyroscope__RawProfile *){ &raw };
    Pyroscope__PushRequest request = PYROSCOPE__PUSH_REQUEST__INIT;
    request.n_series = 1;
    request.series = &(Pyroscope__Series *){ &series };
    GByteArray *out = g_byte_array_new();
    pack_append(out, &request);
    return g_byte_array_free_to_bytes(out);
}
