#include "exporters/push/answer.h"

static int64_t delay_after(AnswerKind kind, int64_t retry_after, const char *grpc_details)
{
    g_auto(Answer) answer = {
        kind, 429, retry_after, g_byte_array_new(), .grpc_status = g_strdup("8"), .grpc_details = g_strdup(grpc_details)
    };
    ExportResult result = answer_interpret(&answer);
    g_free(result.message);
    g_assert_cmpint(result.status, ==, EXPORT_RETRY);
    return result.delay;
}

static void test_delay_that_a_backend_asks_for_is_capped(void)
{
    g_assert_cmpint(delay_after(ANSWER_OTLP_HTTP, 7 * SECOND, NULL), ==, 7 * SECOND);
    g_assert_cmpint(delay_after(ANSWER_OTLP_HTTP, 24 * HOUR, NULL), ==, 30 * SECOND);
    g_assert_cmpint(delay_after(ANSWER_PYROSCOPE, 24 * HOUR, NULL), ==, 30 * SECOND);
    static const char in_a_day[] =
        "\x1a\x32\x0a\x28type.googleapis.com/google.rpc.RetryInfo\x12\x06\x0a\x04\x08\x80\xa3\x05";
    g_autofree char *details = g_base64_encode((const guchar *)in_a_day, sizeof in_a_day - 1);
    g_assert_cmpint(delay_after(ANSWER_OTLP_GRPC, 0, details), ==, 30 * SECOND);
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/delivery/delay-is-capped", test_delay_that_a_backend_asks_for_is_capped);
    return g_test_run();
}
