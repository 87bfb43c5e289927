#include "session/open_spans.h"

#include "base/clock.h"

#define NAMING_TIMEOUT (30 * SECOND)
/* A sample can tell of an end just before the record of that is written, and one that the agent has left open can come
 * a batch after it. */
#define LATE_SAMPLE_TIMEOUT (2 * SECOND)
/* The record of its end may have found no room. */
#define SILENCE_TIMEOUT HOUR

enum { SPAN_LIMIT = 8192, POSTPONED_ROW_LIMIT = 256 };

struct OpenSpans {
    Recording *recording;
    GHashTable *by_key;
    OpenSpan *unlisted; /* the last that found no room */
    int64_t now, unsettled_since;
};

static void add_to_totals(const OpenSpans *spans, const OpenSpan *span, Sample sample)
{
    sample.labels = label_set_join(sample.labels, open_span_endpoint(span));
    recording_add_to_totals(spans->recording, &sample);
    stack_release(sample.labels);
}

static void add_postponed(const OpenSpans *spans, OpenSpan *span)
{
    for (uint32_t i = 0; i < span->postponed.length; i++)
        add_to_totals(spans, span, span->postponed.samples[i]);
    tally_clear(&span->postponed);
}

static void settle(const OpenSpans *spans, OpenSpan *span)
{
    span->is_settled = true;
    add_postponed(spans, span);
}

static void release_span(void *span)
{
    open_span_replace(&(OpenSpan *){ span }, NULL);
}

OpenSpans *open_spans_create(Recording *recording)
{
    return g_memdup2(&(OpenSpans){ recording, g_hash_table_new_full(NULL, NULL, NULL, release_span) },
                     sizeof(OpenSpans));
}

static void settle_entry(G_GNUC_UNUSED void *key, void *span, void *spans)
{
    settle(spans, span);
}

void open_spans_destroy(OpenSpans *spans)
{
    g_hash_table_foreach(spans->by_key, settle_entry, spans);
    g_hash_table_unref(spans->by_key);
    release_span(spans->unlisted);
    g_free(spans);
}

/* Of a time on the JVM's clock that is not after the record. */
static int64_t own_time(const ToldSpan *told, uint64_t jvm_time)
{
    return told->time - (int64_t)MIN(told->jvm_time - MIN(jvm_time, told->jvm_time), (uint64_t)told->time - 1);
}

static void *key_of(const SpanFacts *facts)
{
    return GSIZE_TO_POINTER(hash_mix(facts->span, facts->start));
}

static OpenSpan *find_or_add(OpenSpans *spans, const ToldSpan *told)
{
    OpenSpan *span = g_hash_table_lookup(spans->by_key, key_of(&told->facts));
    if (span)
        return span;
    span = open_span_create(&told->facts);
    span->start = own_time(told, told->facts.start);
    span->first_seen = told->time;
    if (g_hash_table_size(spans->by_key) < SPAN_LIMIT) {
        g_hash_table_insert(spans->by_key, key_of(&told->facts), span);
    } else {
        release_span(spans->unlisted);
        spans->unlisted = span;
        span->is_settled = true;
    }
    return span;
}

OpenSpan *open_spans_note(OpenSpans *spans, const ToldSpan *told)
{
    OpenSpan *span = find_or_add(spans, told);
    span->last_seen = told->time;
    if (span->end)
        return span;
    bool has_ended = told->facts.end != 0;
    if (has_ended && (told->facts.flags & SPAN_PAST_ENDPOINT_LIMIT))
        open_span_note_other(span);
    else
        open_span_note_name(span, told->name, told->name_bytes, has_ended);
    if (has_ended) {
        span->end = MAX(own_time(told, told->facts.end), span->start);
        settle(spans, span);
    }
    return span;
}

Sighting open_spans_sighting(const OpenSpan *span, const ToldSpan *told)
{
    uint32_t age = (uint32_t)(told->jvm_time / MILLISECOND) - told->facts.entered_milliseconds;
    return (Sighting){ told->facts.thread_id, told->facts.entered_milliseconds,
                       MAX(told->time - age * MILLISECOND, span->start), told->time };
}

/* The ends of spans that nothing has sampled yet must leave room for those that run. */
void open_spans_foresee_end(OpenSpans *spans, const ToldSpan *told)
{
    if (g_hash_table_size(spans->by_key) >= SPAN_LIMIT / 2 &&
        !g_hash_table_contains(spans->by_key, key_of(&told->facts)))
        return;
    OpenSpan *span = open_spans_note(spans, told);
    span->awaits_end_record = true;
    span->is_slow = told->facts.flags & SPAN_IS_SLOW;
}

void open_spans_note_end(OpenSpans *spans, const ToldSpan *told, bool with_wall_time)
{
    OpenSpan *span = open_spans_note(spans, told);
    if ((told->facts.flags & SPAN_IS_SLOW) && span->end) {
        int64_t duration = span->end - span->start;
        /* It belongs to the window that has its record. */
        g_autoptr(SlowRequest) request = slow_request_create(&(SlowRequest){
            { span->trace[0], span->trace[1] },
            span->span,
            told->time - duration,
            duration,
            label_set_join(NO_LABELS, span->endpoint),
            request_profile_finish(&span->profile, span->end, with_wall_time ? duration : 0, span->endpoint) });
        recording_add_slow_request(spans->recording, request);
    }
    span->awaits_end_record = false;
    request_profile_clear(&span->profile);
    settle(spans, span);
    if (g_hash_table_size(spans->by_key) >= SPAN_LIMIT / 4)
        g_hash_table_remove(spans->by_key, key_of(&told->facts));
}

void open_spans_note_leaving(OpenSpans *spans, const ToldSpan *told)
{
    OpenSpan *span = g_hash_table_lookup(spans->by_key, key_of(&told->facts));
    if (span)
        request_profile_note_leaving(&span->profile, told->facts.thread_id, told->time);
}

/* A stay is counted from tick to tick. Only the part in which the request ran is that request's. */
static void record_stay(const OpenSpans *spans, const OpenSpan *span, const int64_t limits[2], Sample part,
                        const SampleIds *ids)
{
    int64_t start = CLAMP(whole_milliseconds(span->start + MILLISECOND / 2), limits[0], limits[1]);
    int64_t end = span->end ? CLAMP(whole_milliseconds(span->end + MILLISECOND / 2), start, limits[1]) : limits[1];
    const int64_t edges[] = { limits[0], start, end, limits[1] };
    for (int i = 0; i < 3; i++) {
        if ((part.weight = edges[i + 1] - edges[i]) == 0)
            continue;
        recording_add(spans->recording, edges[i], edges[i + 1] - MILLISECOND, &part,
                      i == 1 ? ids : &(SampleIds){ ids->thread, ids->virtual_thread });
        part = (Sample){ part.stack, part.labels, part.event };
    }
}

/* Otherwise it stands for more than its request has had: for other threads too, or for the time between two looks. */
static bool is_of_one_thread(const Sample *sample, int64_t since, int64_t time)
{
    return sample->event == EVENT_WALL
               ? sample->weight == time + MILLISECOND - since
               : sample->count > 0 || (!event_is_wait(sample->event) && sample->event != EVENT_HOLDERS);
}

void open_spans_record(OpenSpans *spans, OpenSpan *span, int64_t since, int64_t time, const Sample *sample,
                       const SampleIds *ids)
{
    if (!span) {
        recording_add(spans->recording, since, time, sample, ids);
        recording_add_to_totals(spans->recording, sample);
        return;
    }
    Sample named = *sample;
    named.labels = label_set_join(sample->labels, span->endpoint);
    SampleIds all = { ids->thread, ids->virtual_thread, { span->trace[0], span->trace[1] }, span->span };
    bool is_own = is_of_one_thread(sample, since, time);
    if (is_own && sample->event == EVENT_WALL)
        record_stay(spans, span, (const int64_t[]){ since, time + MILLISECOND }, named, &all);
    else
        recording_add(spans->recording, since, time, &named, is_own ? &all : ids);
    if (span->is_settled)
        recording_add_to_totals(spans->recording, &named);
    else if (event_has_totals(sample->event) && tally_add(&span->postponed, sample) >= POSTPONED_ROW_LIMIT)
        add_postponed(spans, span);
    stack_release(named.labels);
    if (is_own && sample->event != EVENT_WALL && open_span_gathers(span))
        request_profile_add(&span->profile, sample);
}

static gboolean is_done_with(G_GNUC_UNUSED void *key, void *entry, void *context)
{
    OpenSpans *spans = context;
    OpenSpan *span = entry;
    bool is_crowded = g_hash_table_size(spans->by_key) > SPAN_LIMIT * 3 / 4;
    if (!span->is_settled && spans->now - span->first_seen > NAMING_TIMEOUT)
        settle(spans, span);
    if (!span->is_settled)
        spans->unsettled_since = MIN(spans->unsettled_since, span->first_seen);
    int64_t timeout = span->end && !span->awaits_end_record ? LATE_SAMPLE_TIMEOUT
                      : is_crowded                          ? NAMING_TIMEOUT
                                                            : SILENCE_TIMEOUT;
    return span->is_settled && spans->now - span->last_seen > timeout;
}

int64_t open_spans_end_batch(OpenSpans *spans, int64_t now)
{
    spans->now = spans->unsettled_since = now;
    g_hash_table_foreach_remove(spans->by_key, is_done_with, spans);
    return spans->unsettled_since;
}
