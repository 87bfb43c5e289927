#include "query/request_filter.h"

#include "base/clock.h"
#include "base/error.h"
#include "exporters/formats/report_text.h"
#include "model/trace_ids.h"
#include "query/parameters.h"

enum { DESCRIBED_LIMIT = 5 };

bool request_filter_parse(RequestFilter *filter, const GArray *parameters, GError **error)
{
    const char *trace = parameters_get(parameters, "trace_id"), *span = parameters_get(parameters, "span_id");
    if (trace && !trace_ids_parse(trace, filter->trace, 2))
        return fail(error, "trace_id=\"%s\" is not a trace's id; that has 32 hexadecimal digits, or 16", trace);
    if (span && !trace_ids_parse(span, &filter->span, 1))
        return fail(error, "span_id=\"%s\" is not a span's id; that has 16 hexadecimal digits", span);
    return parameters_parse_duration(parameters, "slower_than", &filter->slower_than, error);
}

static bool takes_ids(const RequestFilter *filter, const uint64_t trace[2], uint64_t span)
{
    return (!filter->span || filter->span == span) &&
           (!(filter->trace[0] | filter->trace[1]) || (filter->trace[0] == trace[0] && filter->trace[1] == trace[1]));
}

static bool takes(const RequestFilter *filter, Period period, const SlowRequest *request)
{
    int64_t end = request->start + request->duration;
    return request->duration >= filter->slower_than && takes_ids(filter, request->trace, request->span) &&
           (!period.given || (end >= period.from && end < period.to));
}

GPtrArray *request_filter_list(const RequestFilter *filter, const GPtrArray *windows, Period period)
{
    GPtrArray *list = g_ptr_array_new();
    for (guint w = 0; w < windows->len; w++) {
        const SlowRequests *slow = &((const Window *)windows->pdata[w])->slow;
        for (guint i = 0; i < slow_requests_count(slow); i++)
            if (takes(filter, period, slow_requests_at(slow, i)))
                g_ptr_array_add(list, slow_requests_at(slow, i));
    }
    slow_requests_sort(list);
    return list;
}

/* A sample with the time that it stands for. */
typedef struct {
    Sample sample;
    SampleIds ids;
    int64_t start, end;
} Found;

static void find_in_slow_request(GArray *found, const SlowRequest *request)
{
    SampleIds ids = { .trace = { request->trace[0], request->trace[1] }, .span = request->span };
    for (size_t i = 0; i < request->samples->length; i++)
        g_array_append_vals(
            found, &(Found){ request->samples->samples[i], ids, request->start, request->start + request->duration },
            1);
}

static void find_in_timed_samples(GArray *found, const RequestFilter *filter, const Window *window, GHashTable *listed)
{
    for (size_t i = 0; window->timed && i < window->timed->length; i++) {
        const TimedSample *entry = &window->timed->list[i];
        const SampleIds *ids = timed_samples_rare_ids(window->timed, entry);
        if (!ids || !ids->span || !takes_ids(filter, ids->trace, ids->span) ||
            g_hash_table_contains(listed, GSIZE_TO_POINTER(ids->span)))
            continue;
        Sample sample = window->samples->samples[entry->row];
        bool is_stay = sample.event == EVENT_WALL;
        sample.weight = entry->weight;
        sample.count = is_stay ? 1 : entry->count;
        if (is_stay)
            sample_reckon_stay(&sample, MIN(window->intervals[EVENT_WALL].coarsest, sample.weight));
        else
            sample_reckon_error(&sample);
        int64_t start = window->start + entry->after_start * MILLISECOND;
        g_array_append_vals(found, &(Found){ sample, *ids, start, start + (is_stay ? entry->weight : MILLISECOND) }, 1);
    }
}

static void narrow(Window *part, const GArray *found)
{
    int64_t start = INT64_MAX, end = INT64_MIN;
    for (guint i = 0; i < found->len; i++) {
        start = MIN(start, whole_milliseconds(g_array_index(found, Found, i).start));
        end = MAX(end, whole_milliseconds(g_array_index(found, Found, i).end + MILLISECOND - 1));
    }
    part->unix_start += start - part->start;
    part->start = start;
    part->end = end;
    for (Event event = 0; event < EVENT_LIMIT; event++)
        part->sampled[event] = part->sampled[event] ? end - start : 0;
}

static Window *make_window(const Window *whole, const GArray *found, bool narrows, bool has_slow_requests)
{
    Window *part = window_create(whole->resource, whole->start);
    part->end = whole->end;
    part->unix_start = whole->unix_start;
    part->buffer_usage = whole->buffer_usage;
    memcpy(part->sampled, whole->sampled, sizeof part->sampled);
    memcpy(part->intervals, whole->intervals, sizeof part->intervals);
    if (has_slow_requests && part->sampled[EVENT_WALL])
        part->intervals[EVENT_WALL] = whole->intervals[EVENT_SPANS];
    if (narrows)
        narrow(part, found);
    for (guint i = 0; i < jvm_events_count(whole->jvm_events); i++)
        if (jvm_event_time_within(jvm_events_at(whole->jvm_events, i), part->start, part->end) > 0)
            jvm_events_add(&part->jvm_events, jvm_events_at(whole->jvm_events, i));
    Tally tally = { 0 };
    TimedLog log = { 0 };
    for (guint i = 0; i < found->len; i++) {
        const Found *each = &g_array_index(found, Found, i);
        const Sample *sample = &each->sample;
        int64_t length = sample->event == EVENT_WALL ? MAX(sample->weight / MILLISECOND - 1, 0) : sample->count;
        TimedSample entry = { tally_add(&tally, sample) & TIMED_ROW_MASK, TIMED_SAMPLE,
                              (uint32_t)CLAMP((each->start - part->start) / MILLISECOND, 0, UINT32_MAX),
                              .count = (uint32_t)MIN(length, UINT32_MAX), .weight = sample->weight };
        timed_log_add(&log, entry, &each->ids, SIZE_MAX);
    }
    part->samples = tally_take(&tally);
    part->timed = timed_log_copy(&log);
    timed_log_give_up(&log);
    return part;
}

GPtrArray *request_filter_apply(const RequestFilter *filter, const GPtrArray *windows, Period period)
{
    bool has_ids = request_filter_has_ids(filter);
    g_autoptr(GPtrArray) slow = request_filter_list(filter, windows, period);
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < slow->len && has_ids; i++)
        g_hash_table_add(listed, GSIZE_TO_POINTER(((const SlowRequest *)slow->pdata[i])->span));
    GPtrArray *parts = window_list_create();
    for (guint w = 0; w < windows->len; w++) {
        const Window *window = windows->pdata[w];
        g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(Found));
        for (guint i = 0; i < slow_requests_count(&window->slow); i++)
            if (takes(filter, period, slow_requests_at(&window->slow, i)))
                find_in_slow_request(found, slow_requests_at(&window->slow, i));
        bool has_slow_requests = found->len > 0 || !has_ids;
        if (!filter->slower_than)
            find_in_timed_samples(found, filter, window, listed);
        if (found->len > 0 || !has_ids)
            g_ptr_array_add(parts, make_window(window, found, has_ids, has_slow_requests));
    }
    return parts;
}

int64_t request_filter_complete_from(const GPtrArray *windows)
{
    int64_t duration = 0;
    for (guint i = 0; i < windows->len; i++)
        duration = MAX(duration, ((const Window *)windows->pdata[i])->slow.complete_from);
    return duration;
}

static void describe(Profile *profile, const SlowRequest *request)
{
    g_autofree char *duration = report_amount("nanoseconds", request->duration);
    g_autofree char *start = text_from_unix_time(clock_to_unix(request->start));
    profile_comment(profile, "%s took %s, from %s", label_set_get(request->endpoint, LABEL_ENDPOINT), duration, start);
}

static void describe_pauses(Profile *profile, const GPtrArray *windows, const SlowRequest *request)
{
    const Resource *resource = NULL;
    for (guint w = 0; w < windows->len && !resource; w++) {
        const Window *window = windows->pdata[w];
        resource = window->slow.list && g_ptr_array_find(window->slow.list, request, NULL) ? window->resource : NULL;
    }
    int64_t all = 0, longest = 0, count = 0;
    const JvmEvent *leader = NULL;
    for (guint w = 0; resource && w < windows->len; w++) {
        const Window *window = windows->pdata[w];
        for (guint i = 0; i < jvm_events_count(window->jvm_events) && resources_are_same(window->resource, resource);
             i++) {
            const JvmEvent *pause = jvm_events_at(window->jvm_events, i);
            int64_t shared = jvm_event_time_within(pause, request->start, request->start + request->duration);
            all += shared;
            count += shared > 0;
            leader = shared > longest ? pause : leader;
            longest = MAX(longest, shared);
        }
    }
    if (!leader)
        return;
    g_autofree char *sum = report_amount("nanoseconds", all);
    g_autofree char *length = report_amount("nanoseconds", longest);
    g_autofree char *name = report_pause(leader);
    if (count == 1)
        profile_comment(profile, "it sat through %s of a %s", length, name);
    else
        profile_comment(profile, "it sat through %s of pauses, the longest part being %s of a %s", sum, length, name);
}

void request_filter_explain(const RequestFilter *filter, const GPtrArray *windows, Period period, Profile *profile)
{
    g_autoptr(GPtrArray) slow = request_filter_list(filter, windows, period);
    for (guint i = slow->len; i-- > 0;)
        if (!text_passes_filter(profile->options.filters[LABEL_ENDPOINT],
                                label_set_get(((const SlowRequest *)slow->pdata[i])->endpoint, LABEL_ENDPOINT)))
            g_ptr_array_remove_index_fast(slow, i);
    slow_requests_sort(slow);
    bool has_ids = request_filter_has_ids(filter);
    for (guint i = 0; has_ids && i < MIN(slow->len, DESCRIBED_LIMIT); i++) {
        describe(profile, slow->pdata[i]);
        describe_pauses(profile, windows, slow->pdata[i]);
    }
    if (has_ids && slow->len == 0)
        profile_comment(profile, "it is not listed as slow, so it has only the ordinary samples that fell into it");
    else if (!has_ids || slow->len > DESCRIBED_LIMIT)
        profile_comment(profile, "this is the sum of %u slow request%s", slow->len, slow->len == 1 ? "" : "s");
    int64_t complete_from = request_filter_complete_from(windows);
    g_autofree char *limit = report_amount("nanoseconds", complete_from);
    if (filter->slower_than && filter->slower_than < complete_from)
        profile_comment(profile, "there were too many to keep, so some that took less than %s are missing", limit);
}
