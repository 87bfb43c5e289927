#include "base/clock.h"
#include "base/error.h"
#include "daemon/lookup.h"
#include "http/json_reply.h"
#include "http/readers.h"
#include "http/routes.h"

#include <string.h>

#define ACCOUNT_TIMEOUT (2 * SECOND)

typedef struct {
    Target *target;
    Query query;
    bool has_series;
    QueryResult *result;
} Question;

static json_t *bytes_or_null(int64_t bytes)
{
    return bytes ? json_integer(bytes) : json_null();
}

static json_t *describe_account(const MemoryAccount *account)
{
    json_t *regions = json_array();
    for (Region region = 0; region < REGION_COUNT; region++)
        json_array_append_new(regions, json_pack("{ss sI}", "name", region_names[region], "resident_bytes",
                                                 (json_int_t)account->regions[region]));
    return json_pack("{so sI so so so}", "time", json_unix_seconds(account->time), "resident_bytes",
                     (json_int_t)memory_account_resident(account), "limit_bytes", bytes_or_null(account->limit),
                     "container_bytes", bytes_or_null(account->charged), "regions", regions);
}

static json_t *describe_last(const MemoryAccount *account, Target *target)
{
    g_auto(TargetStatus) status = target_status(target);
    json_t *answer = describe_account(account);
    json_object_update_new(answer,
                           json_pack("{ss ss?}", "target", status.resource->id, "exit_cause",
                                     status.state == TARGET_EXITED ? exit_cause_names[status.exit_cause] : NULL));
    return answer;
}

/* Those in the range, after the one that held at its start. */
static GArray *list_accounts(const GPtrArray *windows, Period range)
{
    GArray *accounts = g_array_new(FALSE, FALSE, sizeof(MemoryAccount));
    for (guint w = 0; w < windows->len; w++) {
        const GArray *course = ((const Window *)windows->pdata[w])->memory;
        for (guint i = 0; i < memory_course_length(course); i++) {
            const MemoryAccount *account = memory_course_at(course, i);
            if (account->time > range.to ||
                (accounts->len > 0 && account->time <= memory_course_at(accounts, accounts->len - 1)->time))
                continue;
            g_array_append_vals(account->time <= range.from ? g_array_set_size(accounts, 0) : accounts, account, 1);
        }
    }
    return accounts;
}

static Reply reply_no_account(void)
{
    return reply_error(HTTP_NOT_FOUND, "no account of that JVM's memory was taken by then");
}

static Reply answer_for_range(Body *body, void *context)
{
    const Question *question = context;
    g_autoptr(GError) error = NULL;
    const GPtrArray *windows = query_result_gather_windows(question->result, &error);
    if (!windows)
        return reply_query_error(error);
    g_autoptr(GArray) accounts = list_accounts(windows, question->query.range);
    if (accounts->len == 0)
        return reply_no_account();
    json_append(body->text, describe_last(memory_course_at(accounts, accounts->len - 1), question->target));
    g_string_truncate(body->text, body->text->len - strlen("}"));
    for (guint i = 0; question->has_series && i < accounts->len && body_has_room(body); i++)
        json_append(g_string_append(body->text, i ? ",\n" : ", \"series\": [\n"),
                    describe_account(memory_course_at(accounts, i)));
    g_string_append(body->text, question->has_series ? "\n]}\n" : "}\n");
    return reply_with("application/json", NULL);
}

static bool parse_range(const GArray *parameters, Period *range, GError **error)
{
    int64_t now = whole_milliseconds(clock_now());
    *range = (Period){ parameters_get(parameters, "from") || parameters_get(parameters, "to"), INT64_MIN, INT64_MAX };
    return parameters_check_names(parameters, (const char *const[]){ "target", "from", "to", NULL }, error) &&
           parameters_parse_time(parameters, "from", now, &range->from, error) &&
           parameters_parse_time(parameters, "to", now, &range->to, error) &&
           (range->from < range->to || fail(error, "from must be before to"));
}

Reply route_memory(const Request *request, G_GNUC_UNUSED const char *rest)
{
    g_autoptr(GError) error = NULL;
    Question question = { .query = { profile_type_find("heap"), .needs_times = true, .wants_totals = true },
                          .has_series = parameters_get(request->parameters, "from") != NULL };
    if (!parse_range(request->parameters, &question.query.range, &error))
        return reply_error(HTTP_BAD_REQUEST, "%s", error->message);
    g_autoptr(Target) target = question.target =
        query_find_one_or_last_target(request->daemon->registry, parameters_get(request->parameters, "target"), &error);
    if (!target)
        return reply_query_error(error);
    if (question.query.range.to >= whole_milliseconds(clock_now()))
        target_ask(target, COMMAND_SEE_MEMORY, ACCOUNT_TIMEOUT, request->cancellation);
    g_auto(TargetStatus) status = target_status(target);
    if (!status.recording && !(target->stored && question.query.range.given)) {
        query_fail_as_not_sampling(&status, &error);
        return reply_query_error(error);
    }
    if (!question.query.range.given) {
        MemoryAccount last = recording_last_memory(status.recording);
        return last.time ? reply_json(describe_last(&last, target)) : reply_no_account();
    }
    question.query.target = status.resource->id;
    g_autoptr(QueryResult) result = question.result =
        query_find(request->daemon, &question.query, request->cancellation, &error);
    return result ? readers_build(request, answer_for_range, &question, "ask for a shorter range")
                  : reply_query_error(error);
}
