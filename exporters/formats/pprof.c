/* Each library has a mapping, and all other frames share the first. They claim to have their functions, which keeps
 * pprof from looking for binaries. Each frame's address is its identity, because scrapers that subtract profiles know
 * a stack by its addresses. */
#include "base/clock.h"
#include "base/pacing.h"
#include "base/packing.h"
#include "base/text.h"
#include "exporters/formats/formats.h"
#include "exporters/formats/report_text.h"
#include "model/trace_ids.h"
#include "pprof.pb-c.h"

#include <math.h>

enum { JVM_MAPPING_ID = 1, PAIR_COUNT = LABEL_LIMIT + 6, ID_BYTES = 40 };

typedef struct {
    GByteArray *out;
    PackedTable strings;
    GHashTable *mapping_ids, *function_ids, *location_ids;
    Body *body; /* NULL for a backend, which has no use for the evidence */
} PprofWriter;

static int64_t string_index(PprofWriter *writer, const char *text)
{
    Pprof__Profile piece = PPROF__PROFILE__INIT;
    piece.n_strings = 1;
    piece.strings = &(char *){ unconst(text) };
    return packed_table_intern(&writer->strings, &piece);
}

/* Returns whether the key is new. Ids count from 1, in the order in which they are written. */
static bool assign_id(GHashTable *ids, uint64_t key, uint64_t *id)
{
    *id = GPOINTER_TO_SIZE(g_hash_table_lookup(ids, GSIZE_TO_POINTER(key)));
    if (*id)
        return false;
    *id = g_hash_table_size(ids) + 1;
    return g_hash_table_insert(ids, GSIZE_TO_POINTER(key), GSIZE_TO_POINTER(*id));
}

static uint64_t mapping_id(PprofWriter *writer, const char *file, const char *build_id)
{
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.file = string_index(writer, file);
    mapping.build_id = string_index(writer, build_id);
    if (assign_id(writer->mapping_ids, (uint64_t)mapping.file << 32 | (uint64_t)mapping.build_id, &mapping.id)) {
        mapping.memory_limit = (uint64_t)INT64_MAX + 1;
        mapping.has_functions = mapping.has_files = mapping.has_lines = mapping.has_inlined_frames = true;
        Pprof__Profile piece = PPROF__PROFILE__INIT;
        piece.n_mappings = 1;
        piece.mappings = &(Pprof__Mapping *){ &mapping };
        pack_append(writer->out, &piece);
    }
    return mapping.id;
}

static uint64_t function_id(PprofWriter *writer, const Frame *frame)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    /* Equal texts of frames have equal addresses. */
    if (assign_id(writer->function_ids, hash_mix((uintptr_t)frame->name, (uintptr_t)frame->file), &function.id)) {
        g_autofree char *path = frame_source_path(frame);
        function.name = string_index(writer, frame->name);
        function.file = string_index(writer, path);
        Pprof__Profile piece = PPROF__PROFILE__INIT;
        piece.n_functions = 1;
        piece.functions = &(Pprof__Function *){ &function };
        pack_append(writer->out, &piece);
    }
    return function.id;
}

static uint64_t location_id(PprofWriter *writer, const Frame *frame)
{
    Pprof__Location location = PPROF__LOCATION__INIT;
    if (!assign_id(writer->location_ids, hash_mix(frame->identity, (uintptr_t)frame->build_id), &location.id))
        return location.id;
    Pprof__Line line = PPROF__LINE__INIT;
    line.function_id = function_id(writer, frame);
    line.line = frame->line;
    location.mapping_id =
        frame_is_native(frame) && *frame->file ? mapping_id(writer, frame->file, frame->build_id) : JVM_MAPPING_ID;
    location.address = frame->identity;
    location.n_lines = 1;
    location.lines = &(Pprof__Line *){ &line };
    Pprof__Profile piece = PPROF__PROFILE__INIT;
    piece.n_locations = 1;
    piece.locations = &(Pprof__Location *){ &location };
    pack_append(writer->out, &piece);
    return location.id;
}

static void write_sample(PprofWriter *writer, const Profile *profile, Row row, GArray *locations)
{
    g_array_set_size(locations, 0);
    for (StackId stack = row.stack; stack != NO_STACK; stack = stack_caller(stack))
        g_array_append_vals(locations, &(uint64_t){ location_id(writer, stack_leaf(stack)) }, 1);
    char pid[16] = "";
    if (profile->labels_resources)
        g_snprintf(pid, sizeof pid, "%d", row.resource->pid);
    char virtual_id[24] = "";
    if (row.ids && row.ids->virtual_thread && profile->options.exact_labels)
        g_snprintf(virtual_id, sizeof virtual_id, "%" G_GUINT64_FORMAT, row.ids->virtual_thread);
    IdTexts ids =
        sample_ids_have_trace(row.ids) ? trace_ids_format(row.ids->trace, row.ids->span) : (IdTexts){ "", "" };
    const char *keys[PAIR_COUNT] = { [LABEL_LIMIT] = "pid", "target",         "span_id", "trace_id",
                                     VIRTUAL_ID_KEY,        "service.version" };
    const char *version =
        profile->labels_resources && profile->resources->len > 1 ? resource_version(row.resource) : "";
    const char *values[PAIR_COUNT] = { [LABEL_LIMIT] = pid,
                                       profile->labels_resources ? row.resource->id : "",
                                       ids.span,
                                       profile->options.ids == IDS_ALL ? ids.trace : "",
                                       virtual_id,
                                       version };
    label_set_list(row.labels, values);
    Pprof__Label labels[PAIR_COUNT], *label_list[PAIR_COUNT];
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    for (int i = 0; i < PAIR_COUNT; i++) {
        if (!*values[i])
            continue;
        pprof__label__init(label_list[sample.n_labels++] = &labels[i]);
        labels[i].key = string_index(writer, i < LABEL_LIMIT ? label_types[i].key : keys[i]);
        labels[i].text = string_index(writer, values[i]);
    }
    sample.labels = label_list;
    sample.n_location_ids = locations->len;
    sample.location_ids = (uint64_t *)(void *)locations->data;
    sample.n_values = (size_t)profile->type->column_count;
    for (size_t i = 0; i < sample.n_values; i++)
        row.values[i] -= row.base[i];
    sample.values = row.values;
    uint64_t evidence[2 * PAIR_LIMIT];
    for (size_t pair = 0; writer->body && 2 * pair < sample.n_values; pair++) {
        evidence[sample.n_evidence++] = row.evidence[pair].taken;
        evidence[sample.n_evidence++] = (uint64_t)llround(fmin(sqrt((double)row.evidence[pair].variance), 0x1p62));
    }
    sample.evidence = evidence;
    Pprof__Profile piece = PPROF__PROFILE__INIT;
    piece.n_samples = 1;
    piece.samples = &(Pprof__Sample *){ &sample };
    pack_append(writer->out, &piece);
}

static Pprof__ValueType *value_type(PprofWriter *writer, GPtrArray *scratch, ValueType value)
{
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type = string_index(writer, value.type);
    type.unit = string_index(writer, value.unit);
    return scratch_copy(scratch, &type, sizeof type);
}

static void write_header(PprofWriter *writer, const Profile *profile)
{
    g_autoptr(GPtrArray) scratch = scratch_create();
    const ProfileType *type = profile->type;
    const Coverage *covered = &profile->covered;
    Pprof__Profile header = PPROF__PROFILE__INIT;
    Pprof__ValueType *sample_types[COLUMN_LIMIT];
    for (int i = 0; i < type->column_count; i++)
        sample_types[header.n_sample_types++] = value_type(writer, scratch, type->columns[i].value);
    header.sample_types = sample_types;
    header.default_sample_type = string_index(writer, type->columns[profile->shown_column].value.type);
    header.period_type = value_type(writer, scratch, type->period);
    header.period = profile->period;
    header.time_nanos = clock_to_unix(profile->cumulative ? covered->end : covered->start);
    header.duration_nanos = profile->cumulative ? 0 : covered->duration;
    g_auto(GStrv) coverage = report_coverage(profile);
    header.comments =
        scratch_zeros(scratch, (profile->comments->len + g_strv_length(coverage)) * sizeof *header.comments);
    for (guint i = 0; i < profile->comments->len; i++)
        header.comments[header.n_comments++] = string_index(writer, profile->comments->pdata[i]);
    for (char **sentence = coverage; writer->body && *sentence; sentence++)
        header.comments[header.n_comments++] = string_index(writer, *sentence);
    Pprof__Sampling sampling = PPROF__SAMPLING__INIT;
    sampling.finest_interval = covered->intervals.finest;
    sampling.coarsest_interval = covered->intervals.coarsest;
    sampling.span_nanos = covered->end - covered->start;
    header.sampling = writer->body && !covered->taken_is_guessed ? &sampling : NULL;
    pack_append(writer->out, &header);
}

/* Returns what has not been moved to the body. */
static GByteArray *write_rows(const Profile *profile, guint first_row, guint row_count, Body *body)
{
    GByteArray *out = g_byte_array_new();
    g_autoptr(GHashTable) mapping_ids = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) function_ids = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) location_ids = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) locations = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    PprofWriter writer = { out, packed_table_create(out), mapping_ids, function_ids, location_ids, body };
    string_index(&writer, "");
    write_header(&writer, profile);
    mapping_id(&writer, "jvm", "");
    size_t taken = 0;
    for (guint i = first_row; i < first_row + row_count; i++) {
        pacing_step();
        write_sample(&writer, profile, *profile_row(profile, i), locations);
        if (!body)
            continue;
        size_t ids = g_hash_table_size(location_ids) + 2 * (size_t)g_hash_table_size(function_ids);
        if (!body_append(body, out->data, out->len) || !allowance_cover(body->allowance, &taken, ids * ID_BYTES))
            break;
        g_byte_array_set_size(out, 0);
    }
    packed_table_clear(&writer.strings);
    return out;
}

GBytes *pprof_encode_part(const Profile *profile, guint first_row, guint row_count)
{
    return g_byte_array_free_to_bytes(write_rows(profile, first_row, row_count, NULL));
}

void pprof_encode(const Profile *profile, G_GNUC_UNUSED const RenderOptions *options, Body *body)
{
    body_make_gzip(body);
    g_autoptr(GByteArray) rest = write_rows(profile, 0, profile->rows->len, body);
    body_append(body, rest->data, rest->len);
}
