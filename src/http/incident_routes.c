#include "daemon/lookup.h"
#include "findings/findings.h"
#include "http/json_reply.h"
#include "http/readers.h"
#include "http/routes.h"

static json_t *describe_pause(const JvmEvent *pause, const Resource *resource)
{
    const char *collector = label_set_get(pause->labels, LABEL_COLLECTOR),
               *caller = label_set_get(pause->labels, LABEL_CALLER);
    return json_pack("{ss so sf ss ss? ss? sI so ss}", "kind", jvm_event_keys[pause->kind], "start",
                     json_unix_seconds(pause->start), "duration_seconds", in_seconds(pause->duration), "cause",
                     label_set_get(pause->labels, LABEL_CAUSE), "collector", *collector ? collector : NULL, "caller",
                     *caller ? caller : NULL, "count", (json_int_t)pause->repeats + 1, "end",
                     json_unix_seconds(jvm_event_end(pause)), "target", resource->id);
}

typedef struct {
    Query query;
    QueryResult *result;
} Question;

static Reply list_pauses(Body *body, void *context)
{
    const Question *question = context;
    g_autoptr(GError) error = NULL;
    const GPtrArray *windows = query_result_gather_windows(question->result, &error);
    if (!windows)
        return reply_query_error(error);
    guint length = 0;
    for (guint w = 0; w < windows->len; w++) {
        const Window *window = windows->pdata[w];
        for (guint i = 0; i < jvm_events_count(window->jvm_events) && body_has_room(body); i++) {
            const JvmEvent *pause = jvm_events_at(window->jvm_events, i);
            if (jvm_event_time_within(pause, question->query.range.from, question->query.range.to) > 0)
                json_body_add(body, length++, describe_pause(pause, window->resource));
        }
    }
    Reply reply = json_body_end(body, length);
    reply_coverage_headers(&reply, windows, ~(EventSet)0);
    return reply;
}

static json_t *describe_finding(const Finding *finding)
{
    g_autofree char *url = finding_url(finding);
    g_autofree char *command = finding_command(finding);
    return json_pack("{ss ss ss ss so so ss ss ss ss?}", "kind", finding_kind_names[finding->kind], "severity",
                     finding->is_critical ? "critical" : "warning", "message", finding->message, "advice",
                     finding->advice, "from", json_unix_seconds(finding->from), "to", json_unix_seconds(finding->to),
                     "evidence", url, "command", command, "target", finding->resource->id, "code", finding->code);
}

static Reply list_findings(Body *body, void *context)
{
    const Question *question = context;
    g_autoptr(GError) error = NULL;
    const GPtrArray *windows = query_result_gather_windows(question->result, &error);
    if (!windows)
        return reply_query_error(error);
    const GPtrArray *targets = query_result_targets(question->result);
    g_autoptr(GArray) findings = findings_create();
    for (guint i = 0; i < targets->len; i++) {
        g_auto(TargetStatus) status = target_status(targets->pdata[i]);
        bool has_exited = status.state == TARGET_EXITED && status.exited_at - SECOND <= question->query.range.to;
        findings_add(findings, windows, status.resource, has_exited ? status.exit_cause : EXIT_UNKNOWN);
    }
    findings_sort(findings);
    for (guint i = 0; i < findings->len; i++)
        json_body_add(body, i, describe_finding(&g_array_index(findings, Finding, i)));
    Reply reply = json_body_end(body, findings->len);
    reply_coverage_headers(&reply, windows, ~(EventSet)0);
    return reply;
}

/* Now, or when the JVM that is asked for was last seen. */
static int64_t usual_end(const Request *request, const char *name, int64_t now)
{
    g_autoptr(Target) target = name ? query_find_target(request->daemon->registry, name, NULL) : NULL;
    if (!target)
        return now;
    g_auto(TargetStatus) status = target_status(target);
    return status.exited_at && (status.state == TARGET_EXITED || status.is_stored) ? MIN(status.exited_at, now) : now;
}

static Reply answer(const Request *request, ReplyBuilder *build)
{
    const GArray *parameters = request->parameters;
    int64_t now = whole_milliseconds(clock_now());
    Question question = { { .type = profile_type_find("wall"),
                            .target = parameters_get(parameters, "target"),
                            .range = { true, INT64_MIN, INT64_MAX },
                            .needs_times = true } };
    Period *range = &question.query.range;
    g_autoptr(GError) error = NULL;
    bool parsed = parameters_check_names(parameters, (const char *const[]){ "target", "from", "to", NULL }, &error) &&
                  parameters_parse_time(parameters, "to", now, &range->to, &error);
    range->from =
        whole_milliseconds(MIN(range->to, usual_end(request, question.query.target, now))) - USUAL_FINDINGS_RANGE;
    if (!parsed || !parameters_parse_time(parameters, "from", now, &range->from, &error))
        return reply_error(HTTP_BAD_REQUEST, "%s", error->message);
    if (range->from >= range->to)
        return reply_error(HTTP_BAD_REQUEST, "from must be before to");
    g_autoptr(QueryResult) result = question.result =
        query_find(request->daemon, &question.query, request->cancellation, &error);
    return result ? readers_build(request, build, &question, "ask for a shorter range") : reply_query_error(error);
}

Reply route_pauses(const Request *request, G_GNUC_UNUSED const char *rest)
{
    return answer(request, list_pauses);
}

Reply route_findings(const Request *request, G_GNUC_UNUSED const char *rest)
{
    return answer(request, list_findings);
}
