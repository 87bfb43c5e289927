#include "exporters/formats/otlp_profiles.h"

#include "base/clock.h"
#include "base/pacing.h"
#include "base/text.h"
#include "exporters/formats/formats.h"
#include "exporters/formats/otlp_common.h"
#include "model/thread_state.h"
#include "otlp_profiles.pb-c.h"

#include <string.h>

typedef struct {
    GPtrArray *scratch;
    GByteArray *dictionary;
    PackedTable strings, mappings, functions, locations, attributes, stacks, links;
    GHashTable *location_indices; /* by frame, to save packing it again */
    GArray *stack;
    int32_t frame_types[FRAME_LABEL]; /* their attributes, by kind; 0 until used */
} OtlpProfileWriter;

/* Packs a dictionary that holds only this entry, in that table. */
#define INTERN(writer, table, entry) \
    packed_table_intern(&(writer)->table, \
                        &(Otlp__Dictionary){ PROTOBUF_C_MESSAGE_INIT(&otlp__dictionary__descriptor), .n_##table = 1, \
                                             .table = (void *)&(const void *){ entry } })

static int32_t attribute_index(OtlpProfileWriter *writer, const char *key, const char *text)
{
    Otlp__AnyValue value = OTLP__ANY_VALUE__INIT;
    value.value_case = OTLP__ANY_VALUE__VALUE_TEXT;
    value.text = unconst(text);
    Otlp__TableAttribute attribute = OTLP__TABLE_ATTRIBUTE__INIT;
    attribute.key = INTERN(writer, strings, key);
    attribute.value = &value;
    return INTERN(writer, attributes, &attribute);
}

/* The specification allows no mapping without a build id. */
static int32_t mapping_index(OtlpProfileWriter *writer, const Frame *frame)
{
    if (!*frame->build_id)
        return 0;
    Otlp__Mapping mapping = OTLP__MAPPING__INIT;
    mapping.file = INTERN(writer, strings, frame->file);
    mapping.n_attributes = 1;
    mapping.attributes = &(int32_t){ attribute_index(writer, "process.executable.build_id.gnu", frame->build_id) };
    return INTERN(writer, mappings, &mapping);
}

static int32_t location_index(OtlpProfileWriter *writer, const Frame *frame)
{
    int32_t index = GPOINTER_TO_INT(g_hash_table_lookup(writer->location_indices, frame));
    if (index)
        return index;
    Otlp__Function function = OTLP__FUNCTION__INIT;
    function.name = INTERN(writer, strings, frame->name);
    g_autofree char *path = frame_source_path(frame);
    function.file = INTERN(writer, strings, path);
    Otlp__Line line = OTLP__LINE__INIT;
    line.function = INTERN(writer, functions, &function);
    line.line = frame->line;
    int32_t *type = &writer->frame_types[MIN(frame->kind, FRAME_MARK)];
    if (!*type)
        *type = attribute_index(writer, "profile.frame.type",
                                frame->kind == FRAME_KERNEL ? "kernel"
                                : frame_is_native(frame)    ? "native"
                                                            : "jvm");
    Otlp__Location location = OTLP__LOCATION__INIT;
    location.mapping = mapping_index(writer, frame);
    location.n_lines = location.n_attributes = 1;
    location.lines = &(Otlp__Line *){ &line };
    location.attributes = type;
    index = INTERN(writer, locations, &location);
    g_hash_table_insert(writer->location_indices, (void *)(uintptr_t)frame, GINT_TO_POINTER(index));
    return index;
}

static int32_t intern_link(OtlpProfileWriter *writer, const SampleIds *ids)
{
    uint64_t words[] = { GUINT64_TO_BE(ids->trace[0]), GUINT64_TO_BE(ids->trace[1]), GUINT64_TO_BE(ids->span) };
    Otlp__Link link = OTLP__LINK__INIT;
    link.trace_id = (ProtobufCBinaryData){ sizeof ids->trace, (uint8_t *)words };
    link.span_id = (ProtobufCBinaryData){ sizeof ids->span, (uint8_t *)&words[2] };
    return INTERN(writer, links, &link);
}

/* The specification asks for ids of zeros in entry 0. Parca refuses those, so without links it is left empty. */
static int32_t link_index(OtlpProfileWriter *writer, const SampleIds *ids)
{
    if (g_hash_table_size(writer->links.positions) == 0)
        intern_link(writer, &(SampleIds){ 0 });
    return intern_link(writer, ids);
}

static Otlp__Sample *make_sample(OtlpProfileWriter *writer, const Row *row, int64_t value)
{
    g_array_set_size(writer->stack, 0);
    for (StackId node = row->stack; node != NO_STACK; node = stack_caller(node))
        g_array_append_vals(writer->stack, &(int32_t){ location_index(writer, stack_leaf(node)) }, 1);
    Otlp__Stack stack = OTLP__STACK__INIT;
    stack.n_locations = writer->stack->len;
    stack.locations = (int32_t *)(void *)writer->stack->data;

    struct {
        Otlp__Sample sample;
        int32_t attributes[LABEL_LIMIT + 1];
        int64_t value;
    } *parts = scratch_zeros(writer->scratch, sizeof *parts);
    Otlp__Sample *sample = &parts->sample;
    otlp__sample__init(sample);
    sample->stack = INTERN(writer, stacks, &stack);
    sample->link = sample_ids_have_trace(row->ids) ? link_index(writer, row->ids) : 0;
    sample->attributes = parts->attributes;
    const char *values[LABEL_LIMIT];
    label_set_list(row->labels, values);
    for (Label label = 0; label < LABEL_LIMIT; label++)
        if (*values[label])
            sample->attributes[sample->n_attributes++] = attribute_index(writer, label_types[label].key, values[label]);
    const char *state = thread_state_in_java(row->stack, row->labels);
    if (state)
        sample->attributes[sample->n_attributes++] = attribute_index(writer, "jvm.thread.state", state);
    parts->value = value;
    sample->n_values = 1;
    sample->values = &parts->value;
    return sample;
}

static Otlp__ValueType *value_type(OtlpProfileWriter *writer, const char *name, const char *unit)
{
    g_autofree char *identifier = g_strdelimit(g_strdup(name), "-", '_');
    Otlp__ValueType type = OTLP__VALUE_TYPE__INIT;
    type.type = INTERN(writer, strings, identifier);
    type.unit = INTERN(writer, strings, unit);
    return scratch_copy(writer->scratch, &type, sizeof type);
}

bool otlp_has_column(const ProfileType *type, int column)
{
    const Column *own = &type->columns[column];
    if (own->events == EVENT_BIT(EVENT_CPU))
        return !own->is_weight;
    return own->is_weight || strcmp(own->value.type, "samples") != 0;
}

typedef struct {
    const Profile *profile;
    const Resource *resource;
    int column;
    guint first_row, row_count;
} Part;

/* The same part has the same id when it is sent again. */
static ProtobufCBinaryData make_id(OtlpProfileWriter *writer, const Part *part, int64_t start)
{
    g_autofree char *key = g_strdup_printf("%s %s %d %u %" G_GINT64_FORMAT " %" G_GINT64_FORMAT, part->resource->id,
                                           part->profile->type->name, part->column, part->first_row, start,
                                           part->profile->covered.end - part->profile->covered.start);
    uint64_t id[2] = { text_hash(1, key, strlen(key)) | 1, text_hash(2, key, strlen(key)) };
    return (ProtobufCBinaryData){ sizeof id, scratch_copy(writer->scratch, id, sizeof id) };
}

static Otlp__Profile *make_profile(OtlpProfileWriter *writer, const Part *part)
{
    const Profile *source = part->profile;
    const ProfileType *type = source->type;
    Otlp__Profile profile = OTLP__PROFILE__INIT;
    profile.samples = scratch_zeros(writer->scratch, part->row_count * sizeof(void *));
    for (guint i = part->first_row; i < part->first_row + part->row_count; i++) {
        pacing_step();
        const Row *row = profile_row(source, i);
        if (row->resource == part->resource && row->values[part->column] > 0)
            profile.samples[profile.n_samples++] = make_sample(writer, row, row->values[part->column]);
    }
    if (profile.n_samples == 0)
        return NULL;
    const Column *column = &type->columns[part->column];
    profile.sample_type = value_type(writer, column->value.type, column->value.unit);
    /* Receivers name a profile after its period type. */
    profile.period_type =
        value_type(writer, event_is_perf(column_event(column)) ? type->name : type->period.type, type->period.unit);
    profile.period = source->period;
    profile.time_unix_nano = (uint64_t)clock_to_unix(source->covered.start);
    /* A duration would make a snapshot a rate. */
    profile.duration_nano =
        column->events & ~events_where(event_is_snapshot) ? (uint64_t)(source->covered.end - source->covered.start) : 0;
    profile.id = make_id(writer, part, (int64_t)profile.time_unix_nano);
    return scratch_copy(writer->scratch, &profile, sizeof profile);
}

static void writer_start(OtlpProfileWriter *writer)
{
    GByteArray *out = g_byte_array_new();
    *writer = (OtlpProfileWriter){ scratch_create(),
                                   out,
                                   packed_table_create(out),
                                   packed_table_create(out),
                                   packed_table_create(out),
                                   packed_table_create(out),
                                   packed_table_create(out),
                                   packed_table_create(out),
                                   packed_table_create(out),
                                   g_hash_table_new(NULL, NULL),
                                   g_array_new(FALSE, FALSE, sizeof(int32_t)) };
    INTERN(writer, mappings, &(Otlp__Mapping)OTLP__MAPPING__INIT);
    INTERN(writer, strings, "");
    INTERN(writer, functions, &(Otlp__Function)OTLP__FUNCTION__INIT);
    INTERN(writer, locations, &(Otlp__Location)OTLP__LOCATION__INIT);
    INTERN(writer, attributes, &(Otlp__TableAttribute)OTLP__TABLE_ATTRIBUTE__INIT);
    INTERN(writer, stacks, &(Otlp__Stack)OTLP__STACK__INIT);
}

static GBytes *writer_finish(OtlpProfileWriter *writer, GByteArray *out)
{
    if (g_hash_table_size(writer->links.positions) == 0)
        INTERN(writer, links, &(Otlp__Link)OTLP__LINK__INIT);
    Otlp__ProfilesRequest request = OTLP__PROFILES_REQUEST__INIT;
    request.dictionary = (ProtobufCBinaryData){ writer->dictionary->len, writer->dictionary->data };
    pack_append(out, &request);
    PackedTable *tables[] = { &writer->strings,    &writer->mappings, &writer->functions, &writer->locations,
                              &writer->attributes, &writer->stacks,   &writer->links };
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        packed_table_clear(tables[i]);
    g_ptr_array_unref(writer->scratch);
    g_byte_array_unref(writer->dictionary);
    g_hash_table_unref(writer->location_indices);
    g_array_unref(writer->stack);
    return g_byte_array_free_to_bytes(out);
}

/* Writes the columns from the part's own up to, not including, column_end. */
static void write_resource(OtlpProfileWriter *writer, GByteArray *out, Part part, int column_end)
{
    Otlp__Profile *profiles[COLUMN_LIMIT];
    Otlp__ScopeProfiles scope = OTLP__SCOPE_PROFILES__INIT;
    scope.scope = otlp_scope(writer->scratch);
    scope.profiles = profiles;
    for (; part.column < column_end; part.column++)
        if (otlp_has_column(part.profile->type, part.column) &&
            (profiles[scope.n_profiles] = make_profile(writer, &part)))
            scope.n_profiles++;
    Otlp__ResourceProfiles resource = OTLP__RESOURCE_PROFILES__INIT;
    resource.resource = otlp_resource(writer->scratch, part.resource->attributes, part.resource->pid);
    resource.n_scopes = 1;
    resource.scopes = &(Otlp__ScopeProfiles *){ &scope };
    Otlp__ProfilesRequest request = OTLP__PROFILES_REQUEST__INIT;
    request.n_resources = scope.n_profiles > 0;
    request.resources = &(Otlp__ResourceProfiles *){ &resource };
    pack_append(out, &request);
}

/* The whole message is built at once, and each frame of a stack is in it up to three times. */
static size_t memory_needed(const Profile *profile)
{
    enum { ROW_BYTES = 32, SAMPLE_BYTES = 200, FRAME_BYTES = 6 };
    size_t bytes = 0;
    for (guint i = 0; i < profile->rows->len; i++) {
        bytes += ROW_BYTES + SAMPLE_BYTES * (size_t)profile->type->column_count;
        for (StackId node = profile_row(profile, i)->stack; node != NO_STACK; node = stack_caller(node))
            bytes += FRAME_BYTES;
    }
    return bytes;
}

void otlp_encode(const Profile *profile, G_GNUC_UNUSED const RenderOptions *options, Body *body)
{
    if (!allowance_take(body->allowance, memory_needed(profile)))
        return;
    body->limit = SIZE_MAX;
    OtlpProfileWriter writer;
    writer_start(&writer);
    GByteArray *out = g_byte_array_new();
    for (guint i = 0; i < profile->resources->len; i++)
        write_resource(&writer, out, (Part){ profile, profile->resources->pdata[i], 0, 0, profile->rows->len },
                       profile->type->column_count);
    g_autoptr(GBytes) request = writer_finish(&writer, out);
    body_append(body, g_bytes_get_data(request, NULL), g_bytes_get_size(request));
}

GBytes *otlp_encode_part(const Profile *profile, int column, guint first_row, guint row_count)
{
    OtlpProfileWriter writer;
    writer_start(&writer);
    GByteArray *out = g_byte_array_new();
    for (guint i = 0; i < profile->resources->len; i++)
        write_resource(&writer, out, (Part){ profile, profile->resources->pdata[i], column, first_row, row_count },
                       column + 1);
    bool empty = out->len == 0;
    g_autoptr(GBytes) request = writer_finish(&writer, out);
    return empty ? NULL : g_steal_pointer(&request);
}
