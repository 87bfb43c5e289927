#include "base/attributes.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "store/window_codec.h"
#include "window.pb-c.h"

#define LONGEST_TIME (INT64_MAX / 4)
#define LONGEST_WINDOW (LONGEST_TIME / 1024)

typedef struct {
    const Stored__Window *stored;
    Window *window;
    Event events[EVENT_LIMIT];
    GPtrArray *frames;
    GArray *stacks, *label_sets; /* each begins with none */
    GArray *rows;                /* for each stored sample before the snapshots, its row */
} WindowReader;

static bool is_text(const char *text)
{
    return g_utf8_validate(text, -1, NULL);
}

static bool is_within(int64_t amount, int64_t limit)
{
    return amount >= 0 && amount <= limit;
}

static bool are_pairs(const Stored__Pairs *pairs)
{
    bool fine = pairs && pairs->n_keys == pairs->n_values;
    for (size_t i = 0; fine && i < pairs->n_keys; i++)
        fine = is_text(pairs->keys[i]) && is_text(pairs->values[i]);
    return fine;
}

static Window *read_head(const Stored__Window *stored)
{
    const Stored__Resource *own = stored->resource;
    if (!own || !is_text(own->id) || !is_text(own->name) || !is_text(own->service_name) ||
        !is_text(own->java_version) || !are_pairs(own->attributes) ||
        !is_within(stored->start_unix_nanos, LONGEST_TIME) || !is_within(stored->length_nanos, LONGEST_WINDOW) ||
        !(stored->buffer_usage >= 0 && stored->buffer_usage <= 1) || stored->detail > DETAIL_THINNED ||
        !is_within(stored->in_compiled_code, LONGEST_WINDOW) || !is_within(stored->in_older_code, LONGEST_WINDOW))
        return NULL;
    g_autoptr(Resource) resource = resource_create();
    resource->id = g_strdup(own->id);
    resource->name = g_strdup(own->name);
    resource->service_name = g_strdup(own->service_name);
    resource->java_version = *own->java_version ? g_strdup(own->java_version) : NULL;
    resource->pid = own->pid;
    for (size_t i = 0; i < own->attributes->n_keys; i++)
        attributes_set(resource->attributes, own->attributes->keys[i], own->attributes->values[i]);
    Window *window = window_create(resource, clock_from_unix(stored->start_unix_nanos));
    window->unix_start = stored->start_unix_nanos;
    window->end += stored->length_nanos;
    window->buffer_usage = stored->buffer_usage;
    window->detail = (Detail)stored->detail;
    window->precision = (Precision){ stored->in_compiled_code, stored->in_older_code };
    return window;
}

static bool read_events(WindowReader *reader)
{
    for (size_t i = 0; i < reader->stored->n_events; i++) {
        const Stored__Event *stored = reader->stored->events[i];
        Event event = i < EVENT_LIMIT ? event_find(stored->key) : NO_EVENT;
        if (event == NO_EVENT || !is_within(stored->sampled_nanos, reader->stored->length_nanos) ||
            !is_within(stored->finest_interval, stored->coarsest_interval))
            return false;
        reader->events[i] = event;
        reader->window->sampled[event] = stored->sampled_nanos;
        reader->window->intervals[event] = (Intervals){ stored->finest_interval, stored->coarsest_interval };
    }
    return true;
}

static bool read_stacks(WindowReader *reader)
{
    for (size_t i = 0; i < reader->stored->n_frames; i++) {
        const Stored__Frame *frame = reader->stored->frames[i];
        if (!is_text(frame->name) || !is_text(frame->file) || !is_text(frame->signature) || !is_text(frame->build_id) ||
            frame->line > UINT16_MAX || frame->kind >= FRAME_LABEL)
            return false;
        g_ptr_array_add(reader->frames,
                        frame_intern_like((Frame){ frame->name, frame->file, frame->signature, frame->build_id,
                                                   .line = (uint16_t)frame->line, .kind = (uint8_t)frame->kind }));
    }
    for (size_t i = 0; i < reader->stored->n_stacks; i++) {
        const Stored__Stack *stack = reader->stored->stacks[i];
        if (stack->caller >= reader->stacks->len || stack->leaf >= reader->frames->len)
            return false;
        StackId made =
            stack_extend(g_array_index(reader->stacks, StackId, stack->caller), reader->frames->pdata[stack->leaf]);
        g_array_append_val(reader->stacks, made);
    }
    return true;
}

static bool read_label_sets(WindowReader *reader)
{
    for (size_t i = 0; i < reader->stored->n_label_sets; i++) {
        const Stored__Pairs *pairs = reader->stored->label_sets[i];
        const char *values[NO_LABEL + 1] = { NULL };
        for (size_t pair = 0; pair < MIN(pairs->n_keys, pairs->n_values); pair++)
            values[label_find(pairs->keys[pair])] = pairs->values[pair];
        if (!are_pairs(pairs) || values[NO_LABEL])
            return false;
        g_array_append_vals(reader->label_sets, &(LabelSet){ label_set_of(values) }, 1);
    }
    return true;
}

static bool read_sample(const WindowReader *reader, const Stored__Sample *stored, Sample *sample)
{
    if (stored->event >= reader->stored->n_events || stored->stack == 0 || stored->stack >= reader->stacks->len ||
        stored->labels >= reader->label_sets->len || stored->count < 0 || stored->weight < 0 ||
        !(stored->variance >= 0))
        return false;
    *sample = (Sample){ g_array_index(reader->stacks, StackId, stored->stack),
                        g_array_index(reader->label_sets, LabelSet, stored->labels),
                        (uint8_t)reader->events[stored->event],
                        stored->count,
                        stored->weight,
                        stored->taken,
                        stored->variance };
    return true;
}

static bool read_samples(WindowReader *reader)
{
    Tally tallies[EVENT_LIMIT + 1] = { 0 }; /* of each snapshot, and of the rest */
    bool fine = true;
    for (size_t i = 0; fine && i < reader->stored->n_samples; i++) {
        Sample sample;
        fine = read_sample(reader, reader->stored->samples[i], &sample);
        if (fine && event_is_snapshot(sample.event))
            tally_add(&tallies[sample.event], &sample);
        else if (fine) /* timed samples name it by its position */
            fine =
                g_array_append_vals(reader->rows, &(uint32_t){ tally_add(&tallies[EVENT_LIMIT], &sample) }, 1)->len ==
                i + 1;
    }
    reader->window->samples = tally_take(&tallies[EVENT_LIMIT]);
    for (size_t i = 0; i < reader->stored->n_events; i++) {
        Event event = reader->events[i];
        if (reader->stored->events[i]->has_snapshot && !reader->window->snapshots[event])
            reader->window->snapshots[event] = tally_copy(&tallies[event]);
        tally_clear(&tallies[event]);
    }
    return fine;
}

static bool read_timed_samples(WindowReader *reader)
{
    TimedLog log = { .given_up = !reader->stored->has_timed_samples };
    bool fine = true;
    for (size_t i = 0; fine && i < reader->stored->n_timed_samples; i++) {
        const Stored__TimedSample *stored = reader->stored->timed_samples[i];
        bool is_interval = stored->kind == TIMED_INTERVAL;
        fine = stored->weight >= 0 &&
               (stored->kind == TIMED_TICK || (is_interval && stored->row < reader->stored->n_events) ||
                (stored->kind == TIMED_SAMPLE && stored->row < reader->rows->len));
        uint32_t row = !fine || stored->kind == TIMED_TICK ? 0
                       : is_interval                       ? reader->events[stored->row]
                                                           : g_array_index(reader->rows, uint32_t, stored->row);
        timed_log_add(
            &log,
            (TimedSample){ row & TIMED_ROW_MASK, stored->kind & 3U, stored->after_start, .count = stored->span_or_count,
                           .weight = stored->weight },
            &(SampleIds){
                stored->thread, stored->virtual_thread, { stored->trace_high, stored->trace_low }, stored->span },
            SIZE_MAX);
    }
    reader->window->timed = timed_log_copy(&log);
    timed_log_give_up(&log);
    return fine;
}

static bool read_jvm_events(WindowReader *reader)
{
    for (size_t i = 0; i < reader->stored->n_jvm_events; i++) {
        const Stored__JvmEvent *stored = reader->stored->jvm_events[i];
        int kind = text_index(stored->kind, jvm_event_keys);
        if (kind < 0 || stored->labels >= reader->label_sets->len || stored->after_start_nanos < -LONGEST_WINDOW ||
            stored->after_start_nanos > LONGEST_WINDOW || !is_within(stored->duration_nanos, LONGEST_WINDOW) ||
            !is_within(stored->repeats, UINT32_MAX) || !is_within(stored->gaps_nanos, LONGEST_WINDOW))
            return false;
        jvm_events_add(&reader->window->jvm_events,
                       &(JvmEvent){ (JvmEventKind)kind, g_array_index(reader->label_sets, LabelSet, stored->labels),
                                    reader->window->start + stored->after_start_nanos, stored->duration_nanos,
                                    stored->repeats, stored->gaps_nanos });
    }
    return true;
}

static bool read_memory(WindowReader *reader)
{
    for (size_t i = 0; i < reader->stored->n_memory; i++) {
        const Stored__MemoryAccount *stored = reader->stored->memory[i];
        if (stored->after_start_nanos < -LONGEST_WINDOW || stored->after_start_nanos > LONGEST_WINDOW ||
            stored->n_regions != stored->n_resident_bytes || stored->charged_bytes < 0 || stored->limit_bytes < 0 ||
            stored->heap_limit_bytes < 0)
            return false;
        MemoryAccount account = { reader->window->start + stored->after_start_nanos, .charged = stored->charged_bytes,
                                  .limit = stored->limit_bytes, .heap_limit = stored->heap_limit_bytes };
        for (size_t each = 0; each < stored->n_regions; each++) {
            int region = text_index(stored->regions[each], region_names);
            if (region < 0 || stored->resident_bytes[each] < 0)
                return false;
            account.regions[region] = stored->resident_bytes[each];
        }
        memory_course_extend(&reader->window->memory, &account, 1);
    }
    return true;
}

static bool read_slow_request(WindowReader *reader, const Stored__SlowRequest *stored)
{
    if (stored->endpoint >= reader->label_sets->len || stored->after_start_nanos < -LONGEST_WINDOW ||
        stored->after_start_nanos > LONGEST_WINDOW || !is_within(stored->duration_nanos, LONGEST_WINDOW))
        return false;
    Tally tally = { 0 };
    bool fine = true;
    for (size_t i = 0; fine && i < stored->n_samples; i++) {
        Sample sample;
        if ((fine = read_sample(reader, stored->samples[i], &sample)))
            tally_add(&tally, &sample);
    }
    g_autoptr(SlowRequest) request =
        slow_request_create(&(SlowRequest){ { stored->trace_high, stored->trace_low },
                                            stored->span,
                                            reader->window->start + stored->after_start_nanos,
                                            stored->duration_nanos,
                                            stack_hold(g_array_index(reader->label_sets, LabelSet, stored->endpoint)),
                                            tally_take(&tally) });
    slow_requests_add(&reader->window->slow, request);
    return fine;
}

static bool read_slow_requests(WindowReader *reader)
{
    reader->window->slow.complete_from = reader->stored->slow_complete_from_nanos;
    bool fine = reader->window->slow.complete_from >= 0;
    for (size_t i = 0; fine && i < reader->stored->n_slow_requests; i++)
        fine = read_slow_request(reader, reader->stored->slow_requests[i]);
    return fine;
}

static void release_stack(void *stack)
{
    stack_release(*(StackId *)stack);
}

static GArray *stack_list_create(void)
{
    GArray *list = g_array_new(FALSE, TRUE, sizeof(StackId));
    g_array_set_clear_func(list, release_stack);
    return g_array_set_size(list, 1);
}

static Window *read_window(const Stored__Window *stored)
{
    g_autoptr(Window) window = read_head(stored);
    g_autoptr(GPtrArray) frames = g_ptr_array_new_with_free_func(frame_release_element);
    g_autoptr(GArray) stacks = stack_list_create();
    g_autoptr(GArray) label_sets = stack_list_create();
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    WindowReader reader = {
        stored, window, .frames = frames, .stacks = stacks, .label_sets = label_sets, .rows = rows
    };
    bool fine = window && read_events(&reader) && read_stacks(&reader) && read_label_sets(&reader) &&
                read_samples(&reader) && read_timed_samples(&reader) && read_jvm_events(&reader) &&
                read_memory(&reader) && read_slow_requests(&reader);
    return fine ? g_steal_pointer(&window) : NULL;
}

Window *window_decode(GBytes *bytes, GError **error)
{
    size_t length = g_bytes_get_size(bytes);
    Stored__Window *stored = length ? stored__window__unpack(NULL, length, g_bytes_get_data(bytes, NULL)) : NULL;
    Window *window = stored && stored->version == WINDOW_FORMAT ? read_window(stored) : NULL;
    if (stored && stored->version > WINDOW_FORMAT)
        fail(error, "the window has format %u, and this release knows only %d", stored->version, WINDOW_FORMAT);
    else if (!window)
        fail(error, "the window is damaged, or has an event or a label that this release does not know");
    if (stored)
        stored__window__free_unpacked(stored, NULL);
    return window;
}
