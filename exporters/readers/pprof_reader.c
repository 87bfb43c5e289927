#include "exporters/readers/pprof_reader.h"

#include "base/error.h"
#include "exporters/formats/report_text.h"
#include "exporters/readers/pprof_file.h"
#include "exporters/readers/saved_names.h"

#include <string.h>

#define DAMAGED "it is damaged: it names a %s that it does not have"

typedef struct {
    SavedFile *saved;
    const Pprof__Profile *file;
    const ProfileType *type;
    GHashTable *functions, *locations; /* by id; the second has lists of frames */
    GHashTable *tallies;               /* by the JVM's id; each has the samples and the snapshot */
    GPtrArray *frames;
} PprofReader;

static const char *string_at(const Pprof__Profile *file, int64_t index)
{
    const char *text = index >= 0 && (size_t)index < file->n_strings ? file->strings[index] : "";
    return g_utf8_validate(text, -1, NULL) ? text : "\ufffd";
}

static bool has_columns_of(const Pprof__Profile *file, const ProfileType *type)
{
    bool same = file->n_sample_types == (size_t)type->column_count;
    for (int i = 0; same && i < type->column_count; i++)
        same = strcmp(string_at(file, file->sample_types[i]->type), type->columns[i].value.type) == 0 &&
               strcmp(string_at(file, file->sample_types[i]->unit), type->columns[i].value.unit) == 0;
    return same;
}

/* Native memory and locks have the columns of the Java kind, and a period of their own. */
static bool is_closer(const Pprof__Profile *file, const ProfileType *type, const ProfileType *found)
{
    if (strcmp(type->period.type, found->period.type) != 0)
        return file->period_type && strcmp(type->period.type, string_at(file, file->period_type->type)) == 0;
    return strcmp(type->columns[type->default_column].value.type, string_at(file, file->default_sample_type)) == 0;
}

/* Of the types with those columns, the last that shows the same one. So both kinds of lock are "lock". */
static const ProfileType *find_type(const Pprof__Profile *file)
{
    const ProfileType *found = NULL;
    for (const ProfileType *type = profile_types(); type->name; type++)
        if (has_columns_of(file, type) && (!found || is_closer(file, type, found)))
            found = type;
    /* The file does not say which perf event it has. */
    static ProfileType perf;
    if (!found || !event_is_perf(column_event(found->columns)))
        return found;
    perf = *found;
    perf.name = "perf event";
    return &perf;
}

static FrameKind guess_kind(const char *name, const char *file, bool may_be_class)
{
    FrameKind kind = saved_kind(name, file);
    return may_be_class && !*file && (kind == FRAME_COMPILED || kind == FRAME_NATIVE) ? FRAME_CLASS : kind;
}

static bool read_locations(PprofReader *reader, GError **error)
{
    const Pprof__Profile *file = reader->file;
    g_autoptr(GHashTable) leaves = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < file->n_samples && (profile_type_events(reader->type) & events_where(event_has_totals)); i++)
        if (file->samples[i]->n_location_ids > 0)
            g_hash_table_add(leaves, GSIZE_TO_POINTER(file->samples[i]->location_ids[0]));
    g_autoptr(GHashTable) mappings = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < file->n_mappings; i++)
        g_hash_table_insert(mappings, GSIZE_TO_POINTER(file->mappings[i]->id), file->mappings[i]);
    for (size_t i = 0; i < file->n_functions; i++)
        g_hash_table_insert(reader->functions, GSIZE_TO_POINTER(file->functions[i]->id), file->functions[i]);
    for (size_t i = 0; i < file->n_locations; i++) {
        const Pprof__Location *location = file->locations[i];
        GPtrArray *frames = g_ptr_array_new_with_free_func(frame_release_element);
        g_hash_table_insert(reader->locations, GSIZE_TO_POINTER(location->id), frames);
        for (size_t l = 0; l < location->n_lines; l++) {
            const Pprof__Function *function =
                g_hash_table_lookup(reader->functions, GSIZE_TO_POINTER(location->lines[l]->function_id));
            if (!function)
                return fail(error, DAMAGED, "function");
            const char *name = string_at(file, function->name), *source = string_at(file, function->file);
            const Pprof__Mapping *mapping = g_hash_table_lookup(mappings, GSIZE_TO_POINTER(location->mapping_id));
            FrameKind kind = guess_kind(name, source, g_hash_table_contains(leaves, GSIZE_TO_POINTER(location->id)));
            /* A native frame's file is that of its mapping, whatever the library is called. */
            if (kind == FRAME_COMPILED && mapping && *source && strcmp(source, string_at(file, mapping->file)) == 0)
                kind = FRAME_NATIVE;
            Frame model = { name,
                            source,
                            "",
                            mapping ? string_at(file, mapping->build_id) : "",
                            .line = (uint16_t)CLAMP(location->lines[l]->line, 0, UINT16_MAX),
                            .kind = (uint8_t)kind };
            g_ptr_array_add(frames, frame_intern_like(model));
        }
        if (frames->len == 0)
            g_ptr_array_add(frames, frame_hold(frame_mark(MARK_UNKNOWN_NATIVE)));
    }
    return true;
}

static const char *label_of(const PprofReader *reader, const Pprof__Sample *sample, const char *key)
{
    for (size_t i = 0; i < sample->n_labels; i++)
        if (strcmp(string_at(reader->file, sample->labels[i]->key), key) == 0)
            return string_at(reader->file, sample->labels[i]->text);
    return "";
}

static Tally *tallies_of(PprofReader *reader, const char *id)
{
    if (!g_hash_table_contains(reader->tallies, id))
        g_hash_table_insert(reader->tallies, (void *)(uintptr_t)id, g_new0(Tally, 2));
    return g_hash_table_lookup(reader->tallies, id);
}

static void add_evidence(const PprofReader *reader, const Pprof__Sample *saved, size_t first, Sample *sample)
{
    if (reader->file->sampling && first + 1 < saved->n_evidence) {
        sample->taken = (uint32_t)MIN(saved->evidence[first], UINT32_MAX);
        sample->variance = (float)saved->evidence[first + 1] * (float)saved->evidence[first + 1];
        return;
    }
    /* Another tool may have passed the file on. Its counts and its period then give a guess. */
    bool by_bytes = strcmp(event_types[sample->event].period.unit, "bytes") == 0;
    int64_t count = CLAMP(sample->count, 1, UINT32_MAX);
    int64_t taken = by_bytes ? CLAMP(sample->weight / MAX(reader->file->period, 1), 1, count) : count;
    float weight = (float)sample->weight;
    float share = event_is_periodic(sample->event) ? 1 : 1 - (float)taken / (float)count;
    sample->taken = (uint32_t)taken;
    sample->variance = weight * weight / (float)taken * share;
}

static void add_values(PprofReader *reader, const Pprof__Sample *saved, Sample sample)
{
    Tally *tallies = tallies_of(reader, label_of(reader, saved, "target"));
    for (int first = 0; first < reader->type->column_count; first += 2) {
        EventSet events = reader->type->columns[first].events;
        bool parks = (events & events_where(event_is_wait)) &&
                     g_str_has_prefix(stack_leaf(sample.stack)->name, "java.util.concurrent.");
        sample.event = (uint8_t)(parks && events_hold(events, EVENT_PARK) ? EVENT_PARK : __builtin_ctz(events));
        sample.count = saved->values[first];
        sample.weight = saved->values[MIN(first + 1, reader->type->column_count - 1)];
        add_evidence(reader, saved, (size_t)first, &sample);
        if (sample.count > 0 || sample.weight > 0)
            tally_add(&tallies[(events & events_where(event_is_snapshot)) != 0], &sample);
    }
}

static bool read_sample(PprofReader *reader, const Pprof__Sample *saved, GError **error)
{
    if (saved->n_values != (size_t)reader->type->column_count)
        return fail(error, DAMAGED, "sample type");
    for (size_t i = 0; i < saved->n_values; i++)
        if (saved->values[i] < 0)
            return fail(error, "it is a comparison itself; give the two profiles that it was made from");
    g_ptr_array_set_size(reader->frames, 0);
    for (size_t i = 0; i < saved->n_location_ids && reader->frames->len < SAVED_DEPTH_LIMIT; i++) {
        GPtrArray *frames = g_hash_table_lookup(reader->locations, GSIZE_TO_POINTER(saved->location_ids[i]));
        if (!frames)
            return fail(error, DAMAGED, "location");
        g_ptr_array_extend(reader->frames, frames, NULL, NULL);
    }
    if (reader->frames->len == 0)
        g_ptr_array_add(reader->frames, frame_mark(MARK_UNWIND_FAILED));
    const char *values[LABEL_LIMIT] = { NULL };
    for (Label label = 0; label < LABEL_LIMIT && label_types[label].key; label++)
        values[label] = label_types[label].is_internal ? NULL : label_of(reader, saved, label_types[label].key);
    Sample sample = { stack_intern((Frame *const *)reader->frames->pdata, reader->frames->len), label_set_of(values) };
    add_values(reader, saved, sample);
    stack_release(sample.stack);
    stack_release(sample.labels);
    return true;
}

static void add_window(void *id, void *tallies, void *context)
{
    const PprofReader *reader = context;
    const Pprof__Profile *file = reader->file;
    const Pprof__Sampling *sampling = file->sampling;
    int64_t span =
        sampling && file->duration_nanos > 0 ? MAX(sampling->span_nanos, file->duration_nanos) : file->duration_nanos;
    Window *window = saved_file_add_window(reader->saved, id, file->time_nanos, span);
    int64_t duration = CLAMP(file->duration_nanos, 0, window->end - window->start);
    window->taken_is_guessed = !sampling;
    Intervals intervals = { MAX(sampling ? sampling->finest_interval : file->period, 0),
                            MAX(sampling ? sampling->coarsest_interval : file->period, 0) };
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        window->sampled[event] = duration;
        window->intervals[event] = intervals;
    }
    window->samples = tally_take((Tally *)tallies);
    Event last = column_event(&reader->type->columns[reader->type->column_count - 1]);
    if (event_is_snapshot(last))
        window->snapshots[last] = tally_take((Tally *)tallies + 1);
}

static void destroy_frames(void *frames)
{
    g_ptr_array_unref(frames);
}

static bool read_profile(SavedFile *saved, const Pprof__Profile *file, const ProfileType *expected, GError **error)
{
    const ProfileType *type = find_type(file);
    if (!type)
        return fail(error, "its sample types are not those of a profile that Sidelight makes");
    if (expected && has_columns_of(file, expected) && strcmp(type->period.type, expected->period.type) == 0)
        type = expected;
    if (saved->type && type != saved->type)
        return fail(error, "it joins a profile of %s to one of %s", type->alias ? type->alias : type->name,
                    saved->type->alias ? saved->type->alias : saved->type->name);
    saved->events = profile_type_events(type);
    g_autoptr(GHashTable) functions = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) locations = g_hash_table_new_full(NULL, NULL, NULL, destroy_frames);
    g_autoptr(GHashTable) tallies = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    PprofReader reader = { saved, file, saved->type = type, functions, locations, tallies, frames };
    bool read = read_locations(&reader, error);
    for (size_t i = 0; read && i < file->n_samples; i++)
        read = read_sample(&reader, file->samples[i], error) &&
               saved_file_check_memory((saved->windows->len + (size_t)g_hash_table_size(tallies)) * SAVED_WINDOW_BYTES,
                                       error);
    if (file->n_samples == 0)
        tallies_of(&reader, "");
    g_hash_table_foreach(tallies, add_window, &reader);
    for (size_t i = 0; i < file->n_comments; i++)
        if (!report_is_coverage(string_at(file, file->comments[i])))
            saved_file_note(saved, saved->events, "%s", string_at(file, file->comments[i]));
    return read;
}

bool pprof_read(SavedFile *file, GBytes *plain, const ProfileType *expected, GError **error)
{
    bool read = true;
    for (size_t offset = 0; read && offset < g_bytes_get_size(plain);) {
        Pprof__Profile *parsed = pprof_file_parse(plain, &offset, error);
        read = parsed && read_profile(file, parsed, file->type ? file->type : expected, error) &&
               saved_file_check_memory((size_t)file->windows->len * SAVED_WINDOW_BYTES, error);
        if (parsed)
            pprof__profile__free_unpacked(parsed, NULL);
    }
    return read;
}
