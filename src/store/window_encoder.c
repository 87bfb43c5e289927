#include "base/attributes.h"
#include "base/packing.h"
#include "store/window_codec.h"
#include "window.pb-c.h"

typedef struct {
    GByteArray *out;
    GHashTable *frames, *stacks, *label_sets; /* their numbers, from 1 */
    GArray *path;
} WindowWriter;

/* Packs a window that holds only this entry, in that list. */
#define APPEND(writer, list, entry) \
    pack_append((writer)->out, &(Stored__Window){ PROTOBUF_C_MESSAGE_INIT(&stored__window__descriptor), .n_##list = 1, \
                                                  .list = (void *)&(const void *){ entry } })

static uint32_t number_of(GHashTable *numbers, uintptr_t key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(numbers, (void *)key));
}

static uint32_t give_number(GHashTable *numbers, uintptr_t key)
{
    g_hash_table_insert(numbers, (void *)key, GUINT_TO_POINTER(g_hash_table_size(numbers) + 1));
    return g_hash_table_size(numbers);
}

static uint32_t put_frame(WindowWriter *writer, const Frame *frame)
{
    uint32_t number = number_of(writer->frames, (uintptr_t)frame);
    if (number)
        return number - 1;
    Stored__Frame stored = STORED__FRAME__INIT;
    stored.name = unconst(frame->name);
    stored.file = unconst(frame->file);
    stored.signature = unconst(frame->signature);
    stored.build_id = unconst(frame->build_id);
    stored.line = frame->line;
    stored.kind = frame->kind;
    APPEND(writer, frames, &stored);
    return give_number(writer->frames, (uintptr_t)frame) - 1;
}

static uint32_t put_stack(WindowWriter *writer, StackId stack)
{
    g_array_set_size(writer->path, 0);
    for (; stack != NO_STACK && !number_of(writer->stacks, stack); stack = stack_caller(stack))
        g_array_append_val(writer->path, stack);
    uint32_t number = number_of(writer->stacks, stack);
    for (guint i = writer->path->len; i-- > 0;) {
        stack = g_array_index(writer->path, StackId, i);
        Stored__Stack stored = STORED__STACK__INIT;
        stored.caller = number;
        stored.leaf = put_frame(writer, stack_leaf(stack));
        APPEND(writer, stacks, &stored);
        number = give_number(writer->stacks, stack);
    }
    return number;
}

static uint32_t put_labels(WindowWriter *writer, LabelSet set)
{
    if (set == NO_LABELS || number_of(writer->label_sets, set))
        return number_of(writer->label_sets, set);
    const char *own[LABEL_LIMIT];
    char *keys[LABEL_LIMIT], *values[LABEL_LIMIT];
    Stored__Pairs stored = STORED__PAIRS__INIT;
    label_set_list(set, own);
    for (Label label = 0; label < LABEL_LIMIT; label++) {
        if (*own[label]) {
            keys[stored.n_keys++] = unconst(label_types[label].key);
            values[stored.n_values++] = unconst(own[label]);
        }
    }
    stored.keys = keys;
    stored.values = values;
    APPEND(writer, label_sets, &stored);
    return give_number(writer->label_sets, set);
}

static Stored__Sample stored_sample(WindowWriter *writer, const Sample *sample)
{
    Stored__Sample stored = STORED__SAMPLE__INIT;
    stored.event = sample->event;
    stored.stack = put_stack(writer, sample->stack);
    stored.labels = put_labels(writer, sample->labels);
    stored.count = sample->count;
    stored.weight = sample->weight;
    stored.taken = sample->taken;
    stored.variance = sample->variance;
    return stored;
}

static void put_samples(WindowWriter *writer, const SampleSet *set)
{
    for (size_t i = 0; set && i < set->length; i++) {
        Stored__Sample stored = stored_sample(writer, &set->samples[i]);
        APPEND(writer, samples, &stored);
    }
}

static void put_slow_request(WindowWriter *writer, const Window *window, const SlowRequest *request)
{
    g_autoptr(GPtrArray) samples = scratch_create();
    for (size_t i = 0; i < request->samples->length; i++) {
        Stored__Sample sample = stored_sample(writer, &request->samples->samples[i]);
        scratch_copy(samples, &sample, sizeof sample);
    }
    Stored__SlowRequest stored = STORED__SLOW_REQUEST__INIT;
    stored.trace_high = request->trace[0];
    stored.trace_low = request->trace[1];
    stored.span = request->span;
    stored.after_start_nanos = request->start - window->start;
    stored.duration_nanos = request->duration;
    stored.endpoint = put_labels(writer, request->endpoint);
    stored.n_samples = samples->len;
    stored.samples = (Stored__Sample **)samples->pdata;
    APPEND(writer, slow_requests, &stored);
}

static void put_timed_samples(WindowWriter *writer, const TimedSamples *timed)
{
    for (size_t i = 0; timed && i < timed->length; i++) {
        const TimedSample *entry = &timed->list[i];
        SampleIds ids = timed_samples_ids(timed, entry);
        Stored__TimedSample stored = STORED__TIMED_SAMPLE__INIT;
        stored.kind = entry->kind;
        stored.row = entry->row;
        stored.after_start = entry->after_start;
        stored.span_or_count = entry->count;
        stored.weight = entry->weight;
        stored.thread = ids.thread;
        stored.virtual_thread = ids.virtual_thread;
        stored.trace_high = ids.trace[0];
        stored.trace_low = ids.trace[1];
        stored.span = ids.span;
        APPEND(writer, timed_samples, &stored);
    }
}

static void put_jvm_events(WindowWriter *writer, const Window *window)
{
    for (guint i = 0; window->jvm_events && i < window->jvm_events->len; i++) {
        const JvmEvent *event = &g_array_index(window->jvm_events, JvmEvent, i);
        Stored__JvmEvent stored = STORED__JVM_EVENT__INIT;
        stored.kind = unconst(jvm_event_keys[event->kind]);
        stored.after_start_nanos = event->start - window->start;
        stored.duration_nanos = event->duration;
        stored.repeats = event->repeats;
        stored.gaps_nanos = event->gaps;
        stored.labels = put_labels(writer, event->labels);
        APPEND(writer, jvm_events, &stored);
    }
}

static void put_memory(WindowWriter *writer, const Window *window)
{
    char *names[REGION_COUNT];
    for (Region region = 0; region < REGION_COUNT; region++)
        names[region] = unconst(region_names[region]);
    for (guint i = 0; i < memory_course_length(window->memory); i++) {
        MemoryAccount account = *memory_course_at(window->memory, i);
        Stored__MemoryAccount stored = STORED__MEMORY_ACCOUNT__INIT;
        stored.after_start_nanos = account.time - window->start;
        stored.n_regions = stored.n_resident_bytes = REGION_COUNT;
        stored.regions = names;
        stored.resident_bytes = account.regions;
        stored.charged_bytes = account.charged;
        stored.limit_bytes = account.limit;
        stored.heap_limit_bytes = account.heap_limit;
        APPEND(writer, memory, &stored);
    }
}

static void put_events(WindowWriter *writer, const Window *window)
{
    for (Event event = 0; event < EVENT_LIMIT && event_types[event].key; event++) {
        Stored__Event stored = STORED__EVENT__INIT;
        stored.key = unconst(event_types[event].key);
        stored.sampled_nanos = window->sampled[event];
        stored.finest_interval = window->intervals[event].finest;
        stored.coarsest_interval = window->intervals[event].coarsest;
        stored.has_snapshot = window->snapshots[event] != NULL;
        APPEND(writer, events, &stored);
    }
}

static void put_head(WindowWriter *writer, const Window *window)
{
    const Resource *own = window->resource;
    g_autofree char **texts = g_new(char *, 2 * own->attributes->len + 1);
    Stored__Pairs attributes = STORED__PAIRS__INIT;
    attributes.keys = texts;
    attributes.values = texts + own->attributes->len;
    for (guint i = 0; i < own->attributes->len; i++) {
        attributes.keys[attributes.n_keys++] = g_array_index(own->attributes, Attribute, i).key;
        attributes.values[attributes.n_values++] = g_array_index(own->attributes, Attribute, i).value;
    }
    Stored__Resource resource = STORED__RESOURCE__INIT;
    resource.id = own->id;
    resource.name = own->name;
    resource.service_name = own->service_name;
    resource.java_version = own->java_version;
    resource.pid = own->pid;
    resource.attributes = &attributes;
    Stored__Window head = STORED__WINDOW__INIT;
    head.version = WINDOW_FORMAT;
    head.resource = &resource;
    head.start_unix_nanos = window->unix_start;
    head.length_nanos = window->end - window->start;
    head.buffer_usage = window->buffer_usage;
    head.detail = window->detail;
    head.in_compiled_code = window->precision.in_compiled_code;
    head.in_older_code = window->precision.in_older_code;
    head.has_timed_samples = window->timed != NULL;
    head.slow_complete_from_nanos = window->slow.complete_from;
    pack_append(writer->out, &head);
}

GBytes *window_encode(const Window *window)
{
    g_autoptr(GHashTable) frames = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) stacks = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) label_sets = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(StackId));
    WindowWriter writer = { g_byte_array_new(), frames, stacks, label_sets, path };
    put_head(&writer, window);
    put_events(&writer, window);
    put_samples(&writer, window->samples);
    for (Event event = 0; event < EVENT_LIMIT; event++)
        put_samples(&writer, window->snapshots[event]);
    put_timed_samples(&writer, window->timed);
    put_jvm_events(&writer, window);
    put_memory(&writer, window);
    for (guint i = 0; i < slow_requests_count(&window->slow); i++)
        put_slow_request(&writer, window, slow_requests_at(&window->slow, i));
    return g_byte_array_free_to_bytes(writer.out);
}
