#include "base/clock.h"
#include "daemon/lookup.h"
#include "http/json_reply.h"
#include "http/readers.h"
#include "http/routes.h"
#include "model/trace_ids.h"
#include "query/endpoints.h"

#define USUAL_RANGE (5 * MINUTE)

enum { USUAL_LIMIT = 100 };

typedef struct {
    Query query;
    GStrv endpoints;
    int64_t limit;
    QueryResult *result;
} Listing;

static void listing_clear(Listing *listing)
{
    g_strfreev(listing->endpoints);
    g_clear_pointer(&listing->result, query_result_destroy);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Listing, listing_clear)

static Reply end_array(Body *body, guint length, const GPtrArray *windows)
{
    Reply reply = json_body_end(body, length);
    reply_coverage_headers(&reply, windows, EVENT_BIT(EVENT_SPANS));
    return reply;
}

static json_t *describe_quantile(const RequestCounts *counts, double share)
{
    return counts->total ? json_real(in_seconds(request_counts_quantile(counts, share))) : json_null();
}

static json_t *describe_endpoint(const EndpointSum *sum)
{
    json_t *row =
        json_pack("{ss sI so so}", "endpoint", sum->name, "requests", (json_int_t)sum->requests.total, "p50_seconds",
                  describe_quantile(&sum->requests, 0.5), "p99_seconds", describe_quantile(&sum->requests, 0.99));
    const char *const keys[] = { "cpu_seconds", "wall_seconds", "lock_seconds", "alloc_bytes" };
    const Estimate *const estimates[] = { &sum->cpu, &sum->wall, &sum->lock, &sum->alloc };
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autofree char *error_key = g_strconcat(keys[i], "_error", NULL);
        int64_t value = estimates[i]->value, error = estimate_error(estimates[i]);
        bool is_time = estimates[i] != &sum->alloc;
        json_object_set_new(row, keys[i], is_time ? json_real(in_seconds(value)) : json_integer(value));
        json_object_set_new(row, error_key, is_time ? json_real(in_seconds(error)) : json_integer(error));
    }
    return row;
}

static Reply list_endpoints(Body *body, void *context)
{
    const Listing *listing = context;
    g_autoptr(GError) error = NULL;
    const GPtrArray *windows = query_result_gather_windows(listing->result, &error);
    if (!windows)
        return reply_query_error(error);
    g_autoptr(GPtrArray) sums = endpoints_sum(windows, listing->endpoints, body->allowance);
    for (guint i = 0; i < sums->len && body_has_room(body); i++)
        json_body_add(body, i, describe_endpoint(sums->pdata[i]));
    return end_array(body, sums->len, windows);
}

static json_t *describe_request(const SlowRequest *request, const Resource *resource)
{
    IdTexts ids = trace_ids_format(request->trace, request->span);
    return json_pack("{ss ss ss so sf ss}", "trace_id", ids.trace, "span_id", ids.span, "endpoint",
                     label_set_get(request->endpoint, LABEL_ENDPOINT), "start", json_unix_seconds(request->start),
                     "duration_seconds", in_seconds(request->duration), "target", resource->id);
}

static GHashTable *resources_by_request(const GPtrArray *windows)
{
    GHashTable *resources = g_hash_table_new(NULL, NULL);
    for (guint w = 0; w < windows->len; w++) {
        const Window *window = windows->pdata[w];
        for (guint i = 0; i < slow_requests_count(&window->slow); i++)
            g_hash_table_insert(resources, slow_requests_at(&window->slow, i), window->resource);
    }
    return resources;
}

static Reply list_requests(Body *body, void *context)
{
    const Listing *listing = context;
    g_autoptr(GError) error = NULL;
    const GPtrArray *windows = query_result_gather_windows(listing->result, &error);
    if (!windows)
        return reply_query_error(error);
    g_autoptr(GPtrArray) slow = request_filter_list(&listing->query.requests, windows, listing->query.range);
    g_autoptr(GHashTable) resources = resources_by_request(windows);
    guint length = 0;
    for (guint i = 0; i < slow->len && length < listing->limit && body_has_room(body); i++) {
        const SlowRequest *request = slow->pdata[i];
        if (text_passes_filter(listing->endpoints, label_set_get(request->endpoint, LABEL_ENDPOINT)))
            json_body_add(body, length++, describe_request(request, g_hash_table_lookup(resources, request)));
    }
    Reply reply = end_array(body, length, windows);
    char seconds[G_ASCII_DTOSTR_BUF_SIZE];
    reply_header(&reply, "X-Sidelight-Complete-From",
                 g_ascii_formatd(seconds, sizeof seconds, "%.9f", in_seconds(request_filter_complete_from(windows))));
    return reply;
}

static bool parse(Listing *listing, const GArray *parameters, const char *const *names, GError **error)
{
    int64_t now = whole_milliseconds(clock_now());
    Query *query = &listing->query;
    *listing = (Listing){ { .type = profile_type_find("wall"),
                            .target = parameters_get(parameters, "target"),
                            .range = { true, INT64_MIN, INT64_MAX },
                            .needs_times = true },
                          parameters_get_all(parameters, "endpoint"),
                          USUAL_LIMIT };
    if (!parameters_check_names(parameters, names, error) ||
        !request_filter_parse(&query->requests, parameters, error) ||
        !parameters_parse_count(parameters, "limit", 1, INT32_MAX, &listing->limit, error) ||
        !parameters_parse_time(parameters, "to", now, &query->range.to, error))
        return false;
    if (!request_filter_has_ids(&query->requests))
        query->range.from = MIN(query->range.to, now) - USUAL_RANGE;
    return parameters_parse_time(parameters, "from", now, &query->range.from, error) &&
           (query->range.from < query->range.to || fail(error, "from must be before to"));
}

static Reply answer(const Request *request, const char *const *names, ReplyBuilder *build)
{
    g_auto(Listing) listing = { 0 };
    g_autoptr(GError) error = NULL;
    if (!parse(&listing, request->parameters, names, &error))
        return reply_error(HTTP_BAD_REQUEST, "%s", error->message);
    if (!query_check_requests(&listing.query.requests, request->daemon->context.settings, &error) ||
        !(listing.result = query_find(request->daemon, &listing.query, request->cancellation, &error)))
        return reply_query_error(error);
    return readers_build(request, build, &listing, "ask for a shorter range, or for fewer");
}

Reply route_endpoints(const Request *request, G_GNUC_UNUSED const char *rest)
{
    return answer(request, (const char *const[]){ "target", "from", "to", "endpoint", NULL }, list_endpoints);
}

Reply route_requests(const Request *request, G_GNUC_UNUSED const char *rest)
{
    return answer(request,
                  (const char *const[]){ "target", "from", "to", "endpoint", "slower_than", "trace_id", "span_id",
                                         "limit", NULL },
                  list_requests);
}
