#include "session/decoder.h"

#include "base/clock.h"
#include "base/text.h"
#include "model/waits.h"
#include "session/event_plan.h"
#include "session/live_heap.h"

enum { CENSUS_ROW_LIMIT = 16384 };

static void add_sample(void *context, int64_t since, int64_t time, const Sample *sample, const SampleIds *ids,
                       OpenSpan *span)
{
    Decoder *decoder = context;
    if (!events_hold(decoder->wanted, sample->event))
        return;
    decoder->counts->samples[sample->event] += sample->taken;
    if (event_is_wait(sample->event) && sample->count > 0)
        histogram_add(&decoder->counts->lock_waits, (uint64_t)sample->count, in_seconds(sample->weight));
    open_spans_record(decoder->spans, span, since, time, sample, ids);
}

void decoder_start(Decoder *decoder)
{
    static const double wait_bounds[] = { 0.0001, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 5, 30 };
    decoder->counts->lock_waits.bounds = wait_bounds;
    decoder->counts->lock_waits.bound_count = G_N_ELEMENTS(wait_bounds);
    decoder->wall = wall_clock_create(add_sample, decoder);
    decoder->spans = open_spans_create(decoder->recording);
    for (Event event = 0; event < EVENT_LIMIT; event++)
        decoder->survivors[event] = event_types[event].survivors_of ? live_heap_create(event) : NULL;
}

void decoder_finish(Decoder *decoder)
{
    if (!decoder->wall)
        return;
    wall_clock_destroy(decoder->wall);
    open_spans_destroy(decoder->spans);
    for (Event event = 0; event < EVENT_LIMIT; event++)
        g_clear_pointer(&decoder->survivors[event], live_heap_destroy);
    sample_stacks_clear(&decoder->stacks);
    tally_clear(&decoder->census.present);
    sample_set_release(decoder->census.last);
    lock_waits_clear(&decoder->lock_waits);
    stack_release(decoder->gc_call.stack);
    label_reader_clear(&decoder->labels);
}

void decoder_forget_survivors(Decoder *decoder, EventSet events)
{
    for (Event event = 0; event < EVENT_LIMIT; event++) {
        if (!events_hold(events, event) || !decoder->survivors[event])
            continue;
        live_heap_destroy(decoder->survivors[event]);
        decoder->survivors[event] = live_heap_create(event);
        recording_set_snapshot(decoder->recording, event, NULL);
    }
    decoder->live_since = events_hold(events, EVENT_LIVE) ? clock_now() : decoder->live_since;
}

static int64_t amount(uint64_t untrusted)
{
    return (int64_t)MIN(untrusted, (uint64_t)INT64_MAX);
}

static StackId without_probe_frames(StackId held)
{
    StackId stack = held;
    while (stack_caller(stack) != NO_STACK && g_str_has_prefix(stack_leaf(stack)->name, PROBE_FRAME_PREFIX))
        stack = stack_caller(stack);
    stack_replace(&held, stack);
    return held;
}

static StackId without_hook_frames(StackId held)
{
    StackId stack = held;
    while (stack_caller(stack) != NO_STACK && strcmp(stack_leaf(stack)->file, LIBRARY_NAME) == 0)
        stack = stack_caller(stack);
    stack_replace(&held, stack);
    return held;
}

static bool is_look(Event event)
{
    return event == EVENT_WALL || event == EVENT_SPANS;
}

static StackId find_stack(Decoder *decoder, ParsedSample *parsed, Event event, int64_t time)
{
    const SampleRecord *fixed = &parsed->fixed;
    if (fixed->flags & SAMPLE_UNSAMPLED)
        return stack_of_mark(MARK_UNSAMPLED);
    if (fixed->flags & (SAMPLE_NO_HOLDER | SAMPLE_HOLDER_UNKNOWN))
        return stack_of_mark(fixed->flags & SAMPLE_NO_HOLDER ? MARK_NO_HOLDER : MARK_UNKNOWN_HOLDER);
    if (is_look(event) && (fixed->flags & SAMPLE_IN_JAVA))
        return NO_STACK;
    WalkResult result = sample_stacks_walk(&decoder->stacks, parsed);
    decoder->counts->stacks[result.outcome]++;
    if (event == EVENT_CPU && result.in_compiled_code && events_hold(decoder->wanted, EVENT_CPU))
        recording_add_precision(decoder->recording, time, (Precision){ 1, result.in_older_code });
    if (fixed->flags & SAMPLE_IN_HOOK)
        return without_hook_frames(result.stack);
    if (event == EVENT_EXCEPTIONS)
        return sample_stacks_of_exception(result.stack);
    return event == EVENT_CALLS ? without_probe_frames(result.stack) : result.stack;
}

static void tell_span(ToldSpan *told, const Record *record, int64_t time, const uint8_t *facts, const uint8_t *name,
                      size_t name_bytes)
{
    memcpy(&told->facts, facts, sizeof told->facts);
    told->name_bytes = MIN(name_bytes, sizeof told->name);
    memcpy(told->name, name, told->name_bytes);
    told->jvm_time = record->header.time;
    told->time = time;
}

/* A sample, and all that its record tells of it. */
typedef struct {
    const ParsedSample *parsed;
    int64_t time;
    Sample sample;
    SampleIds ids;
    OpenSpan *span; /* or NULL, and then there is no sighting */
    Sighting sighting;
    bool is_watched, outlives_span;
} Decoded;

static void find_span(Decoder *decoder, const Record *record, const ParsedSample *parsed, Decoded *decoded)
{
    ToldSpan told;
    if (parsed->fixed.span_bytes < sizeof told.facts)
        return;
    tell_span(&told, record, decoded->time, parsed->span, parsed->span + sizeof told.facts,
              parsed->fixed.span_bytes - sizeof told.facts);
    decoded->span = open_spans_note(decoder->spans, &told);
    /* A thread that a request has started, such as a poller, may keep its context and wait for ever. */
    decoded->outlives_span = told.facts.end != 0;
    if (is_look(decoded->sample.event) && decoded->outlives_span) {
        decoded->span = NULL;
        return;
    }
    decoded->sighting = open_spans_sighting(decoded->span, &told);
    decoded->is_watched = told.facts.flags & SPAN_IS_WATCHED;
}

static LabelSet with_state(LabelSet labels, ThreadState state)
{
    return label_set_with(labels, LABEL_THREAD_STATE, label_types[LABEL_THREAD_STATE].values[state]);
}

static bool gathers_wall_time(const Decoder *decoder, const Decoded *decoded)
{
    return open_span_gathers(decoded->span) && events_hold(decoder->wanted, EVENT_WALL);
}

static void take_look(Decoder *decoder, const Decoded *decoded)
{
    const Sample *sample = &decoded->sample;
    const ParsedSample *parsed = decoded->parsed;
    bool is_fine = sample->event == EVENT_SPANS,
         waits = parsed->state != THREAD_RUNNABLE || parsed->capture.is_unmounted;
    /* The waits of virtual threads are counted as theirs, so an idle carrier would count the same time again. */
    Place place = { sample->stack, with_state(sample->labels, parsed->state), decoded->ids, decoded->span,
                    .is_uncounted = (parsed->fixed.flags & SAMPLE_CARRIER) && parsed->state == THREAD_WAITING };
    if (!is_fine && decoder->estimates_monitors && parsed->awaits_monitor)
        place.lock_stack = sample_stacks_of_wait(&decoder->stacks, parsed, sample->stack);
    if (!is_fine)
        wall_clock_note_place(decoder->wall, parsed->fixed.thread_key, decoded->time, place);
    if (decoded->is_watched && gathers_wall_time(decoder, decoded))
        request_profile_note_look(
            &decoded->span->profile, &decoded->sighting,
            &(Look){ place.stack, place.labels, waits, is_fine, is_fine ? sample->weight : decoder->wall_interval });
    stack_release(place.lock_stack);
    stack_release(place.labels);
}

/* It stands for many threads, since the census before. Looks cannot tell how many waits there were. */
static void take_unmounted(Decoder *decoder, const Decoded *decoded)
{
    const Sample *sample = &decoded->sample;
    float weight = (float)sample->weight, count = (float)sample->count;
    Sample wall = { sample->stack,  with_state(sample->labels, decoded->parsed->state),
                    EVENT_WALL,     1,
                    sample->weight, 1,
                    weight * weight };
    LabelSet waiting = lock_waits_describe(&decoder->lock_waits, &decoded->ids, wall.labels);
    Sample thread = { sample->stack,      label_set_join(waiting, open_span_endpoint(decoded->span)),
                      EVENT_THREADS,      sample->count,
                      sample->count,      1,
                      count * (count - 1) };
    /* The record of the last one's end may have found no room. */
    if (decoder->census.number != decoded->parsed->fixed.object_id)
        tally_clear(&decoder->census.present);
    decoder->census.number = decoded->parsed->fixed.object_id;
    if (sample->count > 0 && decoder->census.present.length < CENSUS_ROW_LIMIT)
        tally_add(&decoder->census.present, &thread);
    if (sample->weight > 0)
        add_sample(decoder, decoded->time, decoded->time, &wall, &decoded->ids, decoded->span);
    if (decoded->parsed->fixed.class_name_bytes) {
        Sample wait = { sample_stacks_of_wait(&decoder->stacks, decoded->parsed, sample->stack),
                        sample->labels,
                        EVENT_PARK,
                        0,
                        sample->weight,
                        1,
                        wall.variance };
        add_sample(decoder, decoded->time, decoded->time, &wait, &decoded->ids, decoded->span);
        stack_release(wait.stack);
    }
    stack_release(thread.labels);
    stack_release(waiting);
    stack_release(wall.labels);
}

static void note_java_stack(Decoder *decoder, const Decoded *decoded)
{
    const SampleRecord *fixed = &decoded->parsed->fixed;
    LabelSet labels = fixed->flags & SAMPLE_VIRTUAL ? with_state(decoded->sample.labels, THREAD_RUNNABLE) : NO_LABELS;
    wall_clock_note_java_stack(
        decoder->wall, fixed->thread_key, decoded->time,
        (Place){ decoded->sample.stack, labels, decoded->ids, decoded->outlives_span ? NULL : decoded->span });
    stack_release(labels);
}

/* Of a lock's holder, or of a thread that retakes it. */
static void take_lock_look(Decoder *decoder, const Decoded *decoded)
{
    Sample sample = decoded->sample;
    const KnownLock *lock = lock_waits_find(&decoder->lock_waits, decoded->parsed->fixed.object_id);
    sample.stack = lock ? stack_extend(sample.stack, lock->class) : stack_hold(sample.stack);
    sample.labels = lock && sample.event == EVENT_HOLDERS ? known_lock_label_holder(lock, sample.labels)
                                                          : stack_hold(sample.labels);
    sample_reckon_error(&sample);
    add_sample(decoder, decoded->time, decoded->time, &sample, &decoded->ids, decoded->span);
    stack_release(sample.labels);
    stack_release(sample.stack);
}

static LabelSet label_wait(const Decoder *decoder, const Decoded *decoded)
{
    Sample wait = decoded->sample;
    if (wait.event != EVENT_MONITOR)
        return waits_label(&wait);
    int64_t began = decoded->time - wait.weight / MAX(wait.count, 1);
    wait.labels = lock_waits_name_holder(&decoder->lock_waits, &decoded->ids, began, wait.labels);
    LabelSet labels = waits_label(&wait);
    stack_release(wait.labels);
    return labels;
}

static void take_sample(Decoder *decoder, const Decoded *decoded)
{
    Sample sample = decoded->sample;
    sample_reckon_error(&sample);
    Sample other = sample;
    other.labels = event_is_wait(sample.event) ? label_wait(decoder, decoded) : NO_LABELS;
    add_sample(decoder, decoded->time, decoded->time, other.labels ? &other : &sample, &decoded->ids, decoded->span);
    stack_release(other.labels);
    if (event_survivors(sample.event) != NO_EVENT) {
        other.labels = label_set_join(sample.labels, open_span_endpoint(decoded->span));
        live_heap_note_allocation(decoder->survivors[event_survivors(sample.event)], decoded->parsed->fixed.object_id,
                                  &other);
        stack_release(other.labels);
    } else if (sample.event == EVENT_CPU && gathers_wall_time(decoder, decoded)) {
        other.labels = with_state(sample.labels, THREAD_RUNNABLE);
        request_profile_note_running(&decoded->span->profile, &decoded->sighting, &other);
        stack_release(other.labels);
    }
}

static Event decode_sample(Decoder *decoder, const Record *record, int64_t time)
{
    ParsedSample parsed;
    const SampleRecord *fixed = &parsed.fixed;
    if (!parsed_sample_read(&parsed, record, decoder->layout))
        return NO_EVENT;
    parsed.capture.time = time;
    if (fixed->source == SOURCE_GC_CALL) {
        stack_release(decoder->gc_call.stack);
        decoder->gc_call = (GcCall){ fixed->object_id, sample_stacks_walk(&decoder->stacks, &parsed).stack };
    }
    Event event = event_of_source(fixed->source);
    if (event == NO_EVENT || event_is_snapshot(event))
        return NO_EVENT;
    bool tracked = event == EVENT_ALLOC && events_hold(decoder->wanted, EVENT_LIVE);
    parsed.capture.kernel_frame_count *= decoder->kernel_frames;
    bool in_java = event == EVENT_CPU && parsed.capture.in_java;
    if (!events_hold(decoder->wanted, event) && event != EVENT_WALL && !tracked && !in_java)
        return event;
    const KnownLabels *known = label_area_read(&decoder->labels, fixed->thread_key, parsed.labels, fixed->label_bytes);
    StackId stack = find_stack(decoder, &parsed, event, time);
    Decoded decoded = { &parsed,
                        time,
                        { stack, known->labels, (uint8_t)event, amount(fixed->count), amount(fixed->weight) },
                        { fixed->tid, known->ids.virtual_thread } };
    find_span(decoder, record, &parsed, &decoded);
    if (event == EVENT_WALL && parsed.capture.is_unmounted && stack != NO_STACK)
        take_unmounted(decoder, &decoded);
    else if (is_look(event))
        take_look(decoder, &decoded);
    else if (fixed->flags & SAMPLE_OF_LOCK)
        take_lock_look(decoder, &decoded);
    else
        take_sample(decoder, &decoded);
    if (in_java)
        note_java_stack(decoder, &decoded);
    stack_release(decoded.sample.stack);
    return event;
}

static ToldSpan read_span_record(const Record *record, int64_t time)
{
    SpanRecord fixed;
    ToldSpan told;
    record_copy_fixed(record, &fixed, sizeof fixed);
    tell_span(&told, record, time, (const uint8_t *)&fixed.facts, record->variable, record->header.variable_bytes);
    return told;
}

void decoder_foresee_span_end(Decoder *decoder, const Record *record, int64_t time)
{
    ToldSpan told = read_span_record(record, time);
    open_spans_foresee_end(decoder->spans, &told);
}

/* The end of a fast request is told for the sake of other samples, so no interval of its own would save it. */
static Event decode_span(Decoder *decoder, const Record *record, int64_t time)
{
    ToldSpan told = read_span_record(record, time);
    if (record->header.type == RECORD_SPAN_END)
        open_spans_note_end(decoder->spans, &told, events_hold(decoder->wanted, EVENT_WALL));
    else
        open_spans_note_leaving(decoder->spans, &told);
    return told.facts.flags & SPAN_IS_SLOW ? EVENT_SPANS : NO_EVENT;
}

static void decode_tick(Decoder *decoder, const Record *record, int64_t time)
{
    TickRecord tick;
    record_copy_fixed(record, &tick, sizeof tick);
    if (wall_clock_tick(decoder->wall, &(Tick){ time, decoder->cpu_interval, record->variable,
                                                record->header.variable_bytes, tick.first_slot, tick.stride }))
        recording_add_tick(decoder->recording, time);
    if (tick.thread_dump)
        decoder->thread_dump = (uint32_t)tick.thread_dump;
}

static void decode_census(Decoder *decoder, const Record *record)
{
    Census *census = &decoder->census;
    CensusRecord fixed;
    record_copy_fixed(record, &fixed, sizeof fixed);
    g_autoptr(SampleSet) threads = tally_take(&census->present);
    census->threads = amount(fixed.threads);
    /* One that was taken for a thread dump is the better, so it stays until that has been made. */
    if (fixed.thread_dump || !census->is_awaited)
        sample_set_replace(&census->last, threads);
    census->thread_dump = fixed.thread_dump ? (uint32_t)fixed.thread_dump : census->thread_dump;
}

static void decode_call(Decoder *decoder, const Record *record, int64_t time)
{
    CallRecord fixed;
    record_copy_fixed(record, &fixed, sizeof fixed);
    char copy[THREAD_NAME_LIMIT];
    size_t bytes = MIN(record->header.variable_bytes, sizeof copy);
    g_autofree char *thread = text_from_java(memcpy(copy, record->variable, bytes), bytes);
    /* The start is on the JVM's clock, as the record's own time was. */
    int64_t start = time - (int64_t)MIN(fixed.header.time - fixed.start, (uint64_t)time),
            duration = MIN(amount(fixed.duration), time - start);
    if (decoder->prober)
        prober_note_call(decoder->prober, fixed.probe,
                         (ProbedCall){ NULL, thread, fixed.thread_id, start, duration, fixed.threw != 0 });
}

static Event decode_live_objects(Decoder *decoder, const Record *record, int64_t time)
{
    LiveObjectsRecord fixed;
    record_copy_fixed(record, &fixed, sizeof fixed);
    Event event = event_of_source(fixed.source);
    event = event == NO_EVENT || event_types[event].survivors_of ? event : event_survivors(event);
    if (event == NO_EVENT || !events_hold(decoder->wanted, event))
        return event;
    g_autoptr(SampleSet) survivors = live_heap_read_report(decoder->survivors[event], record);
    decoder->swept_at = event == EVENT_LIVE ? time : decoder->swept_at;
    recording_set_snapshot(decoder->recording, event, survivors);
    return event;
}

Event decode_record(Decoder *decoder, const Record *record, int64_t time)
{
    switch (record->header.type) {
    case RECORD_SAMPLE:
        return decode_sample(decoder, record, time);
    case RECORD_TICK:
        decode_tick(decoder, record, time);
        return EVENT_WALL;
    case RECORD_CENSUS:
        decode_census(decoder, record);
        return EVENT_WALL;
    case RECORD_LOCKS:
        lock_waits_read(&decoder->lock_waits, &decoder->stacks, record, time);
        return EVENT_HOLDERS;
    case RECORD_PAUSE:
        pauses_read_record(decoder->stacks.vm, record, time, decoder->gc_call, decoder->recording);
        return NO_EVENT;
    case RECORD_CALL:
        decode_call(decoder, record, time);
        return EVENT_CALLS;
    case RECORD_LIVE_OBJECTS:
        return decode_live_objects(decoder, record, time);
    case RECORD_SPAN_END:
    case RECORD_SPAN_LEFT:
        return decode_span(decoder, record, time);
    default:
        return NO_EVENT;
    }
}

static bool take_drops(Decoder *decoder, const FrameBufferControl *control, Source source, Sample *sample)
{
    const SourceStatus *status = &control->sources[source];
    Drops *booked = &decoder->dropped[source];
    uint64_t count = status->dropped_count - booked->count, weight = status->dropped_weight - booked->weight;
    Event event = source == SOURCE_UNMOUNTED ? EVENT_WALL : event_of_source(source);
    if ((count == 0 && weight == 0) || event == NO_EVENT || event_is_snapshot(event))
        return false;
    uint64_t records = status->dropped_records - booked->records;
    booked->records += records;
    booked->count += count;
    booked->weight += weight;
    /* The count of an allocation or a wait is scaled up, and so is not the number of samples. */
    int64_t *counted = &decoder->counts->dropped[event];
    if (events_hold(decoder->wanted, event))
        *counted = add_saturating(*counted, amount(event_has_totals(event) ? records : count));
    *sample = (Sample){ NO_STACK, NO_LABELS, (uint8_t)event, amount(count), amount(weight) };
    return true;
}

void decoder_lost_ticks(Decoder *decoder, const FrameBufferControl *control)
{
    if (take_drops(decoder, control, SOURCE_WALL, &(Sample){ 0 }))
        wall_clock_note_loss(decoder->wall, clock_now());
}

void decoder_drops(Decoder *decoder, const FrameBufferControl *control, int64_t time)
{
    for (Source source = 0; source < SOURCE_LIMIT; source++) {
        Sample sample;
        if (source == SOURCE_WALL || source == SOURCE_SPANS || !take_drops(decoder, control, source, &sample))
            continue;
        sample.stack = stack_of_mark(MARK_DROPPED);
        sample_reckon_error(&sample);
        add_sample(decoder, time, time, &sample, NULL, NULL);
        if (sample.event == EVENT_ALLOC)
            live_heap_note_allocation(decoder->survivors[EVENT_LIVE], 0, &sample);
        stack_release(sample.stack);
    }
}
