#include "collector/digest.h"

#include "base/clock.h"
#include "base/text.h"
#include "collector/live_heap.h"
#include "collector/sources.h"
#include "hotspot/names.h"

enum { CLASS_FRAME_LIMIT = 4096, OS_THREAD_MONITOR_WAIT = 3, OS_THREAD_SLEEPING = 7 };

static void add_sample(void *context, int64_t since, int64_t time, const Sample *sample)
{
    Digest *digest = context;
    if (!events_hold(digest->wanted, sample->event))
        return;
    digest->counts->samples[sample->event] += sample->taken;
    if (events_hold(EVENTS_LOCK, sample->event))
        histogram_add(&digest->counts->lock_waits, (uint64_t)sample->count, in_seconds(sample->weight));
    recording_add(digest->recording, since, time, sample);
}

void digest_start(Digest *digest)
{
    static const double wait_bounds[] = { 0.0001, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 5, 30 };
    digest->counts->lock_waits.bounds = wait_bounds;
    digest->counts->lock_waits.bound_count = G_N_ELEMENTS(wait_bounds);
    digest->wall = wall_clock_create(add_sample, digest);
    digest->live = live_heap_create();
    digest->class_frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, frame_release_element);
}

void digest_finish(Digest *digest)
{
    if (!digest->wall)
        return;
    wall_clock_destroy(digest->wall);
    live_heap_destroy(digest->live);
    g_hash_table_unref(digest->class_frames);
    for (int i = 0; i < KNOWN_THREADS; i++)
        stack_release(digest->known_threads[i]);
}

void digest_forget_live(Digest *digest)
{
    live_heap_destroy(digest->live);
    digest->live = live_heap_create();
    digest->live_since = clock_now();
    recording_set_snapshot(digest->recording, SNAPSHOT_LIVE, NULL);
}

static int64_t amount(uint64_t untrusted)
{
    return (int64_t)MIN(untrusted, (uint64_t)INT64_MAX);
}

static Frame *class_frame(Digest *digest, const char *bytes, size_t length)
{
    g_autofree char *signature = g_strndup(bytes, length);
    Frame *frame = g_hash_table_lookup(digest->class_frames, signature);
    if (frame)
        return frame;
    if (g_hash_table_size(digest->class_frames) >= CLASS_FRAME_LIMIT)
        g_hash_table_remove_all(digest->class_frames);
    g_autofree char *name = class_name_from_signature(signature, strlen(signature));
    frame = frame_intern(*name ? name : "[unknown class]", "", 0, FRAME_CLASS);
    g_hash_table_insert(digest->class_frames, g_steal_pointer(&signature), frame);
    return frame;
}

typedef struct {
    SampleRecord fixed;
    Capture capture;
    const char *thread_name, *class_name;
} ParsedSample;

static bool parse_sample(const Digest *digest, const Record *record, ParsedSample *parsed)
{
    const SampleRecord *fixed = &parsed->fixed;
    record_copy_fixed(record, &parsed->fixed, sizeof *fixed);
    uint64_t room = record->header.variable_bytes, kernel_bytes = fixed->kernel_frames * sizeof(uint64_t);
    if (fixed->segments[0].bytes > room || fixed->segments[1].bytes > room ||
        fixed->thread_name_bytes > THREAD_NAME_LIMIT || fixed->class_name_bytes > CLASS_NAME_LIMIT ||
        kernel_bytes + fixed->segments[0].bytes + fixed->segments[1].bytes + fixed->thread_name_bytes +
                fixed->class_name_bytes >
            room)
        return false;
    Capture *capture = &parsed->capture;
    *capture = (Capture){
        .has_registers = fixed->flags & SAMPLE_HAS_REGISTERS,
        .in_java = fixed->thread_state == digest->layout->state_in_java,
        .only_sp_and_pc = fixed->flags & SAMPLE_ONLY_SP_AND_PC,
        .cut = fixed->flags & SAMPLE_STACK_CUT,
        .anchor = fixed->anchor,
        .kernel_frames = record->variable,
        .kernel_frame_count = digest->kernel_frames ? fixed->kernel_frames : 0,
    };
    memcpy(capture->registers, fixed->registers, sizeof capture->registers);
    const uint8_t *next = record->variable + kernel_bytes;
    for (int i = 0; i < SEGMENT_COUNT; next += fixed->segments[i++].bytes)
        capture->segments[i] = (CopiedSegment){ fixed->segments[i].address, fixed->segments[i].bytes, next };
    parsed->thread_name = (const char *)next;
    parsed->class_name = parsed->thread_name + fixed->thread_name_bytes;
    return true;
}

/* The digest holds the result. */
static StackId thread_label(Digest *digest, const ParsedSample *parsed)
{
    char copy[THREAD_NAME_LIMIT + 1] = "";
    size_t bytes = parsed->fixed.thread_name_bytes;
    memcpy(copy, parsed->thread_name, bytes);
    StackId *known = &digest->known_threads[thread_key_slot(parsed->fixed.thread_key) % KNOWN_THREADS];
    if (strlen(copy) != bytes || strcmp(stack_label(*known), copy) != 0) {
        g_autofree char *name = text_from_java(copy, bytes);
        stack_release(*known);
        *known = stack_of_label(name);
    }
    return *known;
}

static ThreadState thread_state(const Digest *digest, const SampleRecord *fixed)
{
    if (fixed->flags & SAMPLE_IN_JAVA)
        return THREAD_RUNNABLE;
    if (fixed->thread_state == digest->layout->state_in_native)
        return THREAD_NATIVE;
    if (fixed->thread_state != digest->layout->state_blocked)
        return THREAD_RUNNABLE;
    if (fixed->os_thread_state == OS_THREAD_MONITOR_WAIT)
        return THREAD_BLOCKED;
    /* What remains is a thread that a safepoint holds up. */
    return fixed->os_thread_state > OS_THREAD_MONITOR_WAIT && fixed->os_thread_state <= OS_THREAD_SLEEPING
               ? THREAD_WAITING
               : THREAD_RUNNABLE;
}

static StackId without_probe_frames(StackId held)
{
    StackId stack = held;
    while (stack_caller(stack) != NO_STACK && g_str_has_prefix(stack_leaf(stack)->name, PROBE_FRAME_PREFIX))
        stack = stack_caller(stack);
    stack_replace(&held, stack);
    return held;
}

static StackId find_stack(Digest *digest, const ParsedSample *parsed, Event event, int64_t time)
{
    const SampleRecord *fixed = &parsed->fixed;
    if (fixed->flags & SAMPLE_UNSAMPLED)
        return stack_of_mark(MARK_UNSAMPLED);
    if (event == EVENT_WALL && (fixed->flags & SAMPLE_IN_JAVA))
        return NO_STACK;
    Frame *leaf = fixed->class_name_bytes ? class_frame(digest, parsed->class_name, fixed->class_name_bytes) : NULL;
    WalkResult result = walker_walk(digest->walker, &parsed->capture, leaf);
    digest->counts->stacks[result.outcome]++;
    if (event == EVENT_CPU && result.in_compiled_code && events_hold(digest->wanted, EVENT_CPU))
        recording_add_precision(digest->recording, time, (Precision){ 1, result.in_older_code });
    return event == EVENT_CALLS ? without_probe_frames(result.stack) : result.stack;
}

static Event digest_sample(Digest *digest, const Record *record, int64_t time)
{
    ParsedSample parsed;
    const SampleRecord *fixed = &parsed.fixed;
    Event event;
    if (!parse_sample(digest, record, &parsed) || !event_of_source(fixed->source, &event))
        return EVENT_THREADS;
    bool tracked = event == EVENT_ALLOC && events_hold(digest->wanted, EVENT_LIVE);
    parsed.capture.time = time;
    bool in_java = event == EVENT_CPU && parsed.capture.in_java;
    if (!events_hold(digest->wanted, event) && event != EVENT_WALL && !tracked && !in_java)
        return event;
    Sample sample = { find_stack(digest, &parsed, event, time),
                      thread_label(digest, &parsed),
                      (uint8_t)event,
                      THREAD_STATE_NONE,
                      amount(fixed->count),
                      amount(fixed->weight) };
    if (event == EVENT_WALL) {
        sample.state = (uint8_t)thread_state(digest, fixed);
        wall_clock_note_place(digest->wall, fixed->thread_key, time, &sample);
    } else {
        sample.state = events_hold(EVENTS_LOCK, event) ? wait_class(sample.count, sample.weight) : 0;
        sample_reckon_error(&sample);
        add_sample(digest, time, time, &sample);
    }
    if (event == EVENT_ALLOC)
        live_heap_note_allocation(digest->live, fixed->object_id, &sample);
    if (in_java)
        wall_clock_note_java_stack(digest->wall, fixed->thread_key, time, sample.stack);
    stack_release(sample.stack);
    return event;
}

static void digest_tick(Digest *digest, const Record *record, int64_t time)
{
    TickRecord tick;
    record_copy_fixed(record, &tick, sizeof tick);
    if (wall_clock_tick(digest->wall,
                        &(Tick){ time, digest->cpu_interval, record->variable, record->header.variable_bytes }))
        recording_add_tick(digest->recording, time);
    if (tick.census)
        digest->census = tick.census;
}

static void digest_call(Digest *digest, const Record *record, int64_t time)
{
    CallRecord fixed;
    record_copy_fixed(record, &fixed, sizeof fixed);
    char copy[THREAD_NAME_LIMIT];
    size_t bytes = MIN(record->header.variable_bytes, sizeof copy);
    g_autofree char *thread = text_from_java(memcpy(copy, record->variable, bytes), bytes);
    /* The start is on the JVM's clock, as the record's own time was. */
    int64_t start = time - (int64_t)MIN(fixed.header.time - fixed.start, (uint64_t)time),
            duration = MIN(amount(fixed.duration), time - start);
    if (digest->prober)
        prober_note_call(digest->prober, fixed.probe,
                         (ProbedCall){ NULL, thread, fixed.thread_id, start, duration, fixed.threw != 0 });
}

static void digest_live_objects(Digest *digest, const Record *record)
{
    g_autoptr(SampleSet) survivors =
        events_hold(digest->wanted, EVENT_LIVE) ? live_heap_read_report(digest->live, record) : NULL;
    digest->heap_reports += survivors != NULL;
    if (survivors)
        recording_set_snapshot(digest->recording, SNAPSHOT_LIVE, survivors);
}

Event digest_record(Digest *digest, const Record *record, int64_t time)
{
    switch (record->header.type) {
    case RECORD_SAMPLE:
        return digest_sample(digest, record, time);
    case RECORD_TICK:
        digest_tick(digest, record, time);
        return EVENT_WALL;
    case RECORD_CALL:
        digest_call(digest, record, time);
        return EVENT_CALLS;
    case RECORD_LIVE_OBJECTS:
        digest_live_objects(digest, record);
        return EVENT_LIVE;
    default:
        return EVENT_THREADS;
    }
}

static bool take_drops(Digest *digest, const FrameBufferControl *control, Source source, Sample *sample)
{
    DropCounter *booked = &digest->dropped[source];
    uint64_t count = control->dropped[source].count - booked->count,
             weight = control->dropped[source].weight - booked->weight;
    Event event;
    if ((count == 0 && weight == 0) || !event_of_source(source, &event))
        return false;
    uint64_t records = control->dropped_records[source] - digest->dropped_records[source];
    digest->dropped_records[source] += records;
    booked->count += count;
    booked->weight += weight;
    /* The count of an allocation or a wait is scaled up, and so is not the number of samples. */
    int64_t *counted = &digest->counts->dropped[event];
    if (events_hold(digest->wanted, event))
        *counted = add_saturating(*counted, amount(events_hold(EVENTS_CUMULATIVE, event) ? records : count));
    *sample = (Sample){ NO_STACK, NO_STACK, (uint8_t)event, THREAD_STATE_NONE, amount(count), amount(weight) };
    return true;
}

void digest_lost_ticks(Digest *digest, const FrameBufferControl *control)
{
    if (take_drops(digest, control, SOURCE_WALL, &(Sample){ 0 }))
        wall_clock_note_loss(digest->wall, clock_now());
}

void digest_drops(Digest *digest, const FrameBufferControl *control, int64_t time)
{
    for (Source source = 0; source < SOURCE_LIMIT; source++) {
        Sample sample;
        if (source == SOURCE_WALL || !take_drops(digest, control, source, &sample))
            continue;
        sample.stack = stack_of_mark(MARK_DROPPED);
        sample_reckon_error(&sample);
        add_sample(digest, time, time, &sample);
        if (sample.event == EVENT_ALLOC)
            live_heap_note_allocation(digest->live, 0, &sample);
        stack_release(sample.stack);
    }
}
