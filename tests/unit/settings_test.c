#include "base/attributes.h"
#include "base/clock.h"
#include "base/log.h"
#include "config/loading.h"
#include "config/settings.h"

#include <glib/gstdio.h>

static char *write_file(const char *text, gssize length)
{
    char *path = NULL;
    g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
    g_assert_true(g_file_set_contents(path, text, length, NULL));
    return path;
}

static Settings *load(const char *file, gssize length, const char *variables, const char *flags)
{
    g_autofree char *path = write_file(file, length);
    g_autofree char *command = g_strconcat("--config ", path, *flags ? " " : "", flags, NULL);
    g_auto(GStrv) arguments = g_strsplit(command, " ", -1);
    g_auto(GStrv) environment = g_strsplit(variables, " ", -1);
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    Settings *settings = settings_load(arguments, environment, warnings, &error);
    g_unlink(path);
    g_assert_no_error(error);
    return settings;
}

static void test_rank_of_sources(void)
{
    static const char *const cases[][3] = {
        { "", "", "file" },
        { "OTEL_SERVICE_NAME=otel SIDELIGHT_SERVICE_NAME=", "", "otel" },
        { "SIDELIGHT_SERVICE_NAME=own OTEL_SERVICE_NAME=otel", "", "own" },
        { "SIDELIGHT_SERVICE_NAME=own", "--service-name=flag", "flag" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Settings) settings = load("service: {name: file}", -1, cases[i][0], cases[i][1]);
        g_assert_cmpstr(settings->service_name, ==, cases[i][2]);
    }
}

static void test_lists_and_signals(void)
{
    g_autoptr(Settings) settings =
        load("events: [live]\nlabels: {a: 'b,c'}\notlp.headers: {X-Key: 100% sure}", -1,
             "OTEL_EXPORTER_OTLP_TIMEOUT=250 OTEL_EXPORTER_OTLP_METRICS_TIMEOUT=500 OTEL_EXPORTER_OTLP_PROTOCOL=grpc "
             "OTEL_EXPORTER_OTLP_ENDPOINT=collector:4317 OTEL_EXPORTER_OTLP_INSECURE=true OTEL_METRICS_EXPORTER=none",
             "--events cpu,wall --events lock");
    g_assert_cmpint(settings_events(settings), ==,
                    EVENT_BIT(EVENT_CPU) | EVENT_BIT(EVENT_WALL) | EVENT_BIT(EVENT_MONITOR) | EVENT_BIT(EVENT_PARK) |
                        EVENT_BIT(EVENT_HOLDERS));
    g_assert_cmpstr(attributes_get(settings->labels, "a"), ==, "b,c");
    g_assert_cmpstr(attributes_get(settings->otlp[SIGNAL_METRICS].headers, "x-key"), ==, "100% sure");
    g_assert_cmpint(settings->otlp[SIGNAL_PROFILES].timeout, ==, 250 * MILLISECOND);
    g_assert_cmpint(settings->otlp[SIGNAL_METRICS].timeout, ==, 500 * MILLISECOND);
    g_assert_cmpstr(settings->otlp[SIGNAL_METRICS].endpoint, ==, "http://collector:4317");
    g_assert_cmpint(settings->otlp_signals, ==, 1 << SIGNAL_PROFILES);
}

static void test_ignored_otel_values_leave_the_earlier_ones(void)
{
    g_autoptr(Settings) settings = load(
        "otlp: {protocol: grpc, endpoint: 'http://a', headers: {a: b}, timeout: 3s}", -1,
        "OTEL_EXPORTER_OTLP_PROTOCOL=http/json OTEL_EXPORTER_OTLP_ENDPOINT=ftp://b OTEL_EXPORTER_OTLP_HEADERS=c=d,e "
        "OTEL_EXPORTER_OTLP_TIMEOUT=soon OTEL_EXPORTER_OTLP_COMPRESSION=NONE OTEL_SDK_DISABLED=1 "
        "OTEL_EXPORTER_OTLP_METRICS_COMPRESSION=zstd OTEL_METRIC_EXPORT_INTERVAL=5",
        "");
    for (const OtlpSettings *otlp = settings->otlp; otlp < settings->otlp + SIGNAL_COUNT; otlp++) {
        g_assert_cmpint(otlp->protocol, ==, PROTOCOL_GRPC);
        g_assert_cmpstr(otlp->endpoint, ==, "http://a");
        g_assert_cmpuint(otlp->headers->len, ==, 1);
        g_assert_cmpstr(attributes_get(otlp->headers, "a"), ==, "b");
        g_assert_cmpint(otlp->timeout, ==, 3 * SECOND);
        g_assert_cmpint(otlp->compression, ==, COMPRESSION_NONE);
    }
    g_assert_cmpint(settings->metrics_interval, ==, MINUTE);
    g_assert_cmpint(settings->otlp_signals, ==, 1 << SIGNAL_PROFILES | 1 << SIGNAL_METRICS);
}

static void test_one_signal_over_grpc(void)
{
    g_autoptr(Settings) settings =
        load("", -1,
             "OTEL_EXPORTER_OTLP_METRICS_PROTOCOL=GRPC OTEL_EXPORTER_OTLP_METRICS_INSECURE=True "
             "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=collector:4317 OTEL_EXPORTER_OTLP_METRICS_TIMEOUT=0",
             "");
    g_assert_cmpstr(settings->otlp[SIGNAL_METRICS].own_endpoint, ==, "http://collector:4317");
    g_assert_cmpint(settings->otlp[SIGNAL_METRICS].timeout, ==, 0);
    g_assert_cmpint(settings->otlp[SIGNAL_PROFILES].timeout, ==, 10 * SECOND);
}

static void check_meaning(const char *file, gssize length)
{
    g_autoptr(Settings) settings = load(file, length, "", "");
    g_assert_cmpint(settings->window, ==, 20 * SECOND);
    g_assert_cmpint(settings->max_depth, ==, 100);
    g_assert_cmpint(settings->schedule, ==, SCHEDULE_ROTATE);
    g_assert_cmpint(settings_interval(settings, EVENT_ALLOC), ==, 256 << 10);
    g_assert_cmpint(settings->frame_buffer, ==, 8 << 20);
    g_assert_cmpstr(settings->service_version, ==, "1.10");
}

static void test_files_as_people_save_them(void)
{
    const char *typed = "\xef\xbb\xbf---\r\nWindow: 20 S\r\nmax_depth: \"100\"\r\nschedule: Rotate  \r\nalloc:\r\n"
                        "  interval: 256k # less\r\nframe-buffer: 8Mi\r\nservice.version: 1.10\r\notlp:\r\n";
    check_meaning(typed, -1);
    glong units;
    g_autofree gunichar2 *wide = g_utf8_to_utf16(typed, -1, NULL, &units, NULL);
    check_meaning((const char *)wide, units * 2);
}

static void test_headers_with_any_line_ending(void)
{
    static const char *const files[] = { "# note\nA: b\n", "\xef\xbb\xbf# note\r\nA: b\r\n", "# note\rA: b\r" };
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autoptr(GArray) headers = attributes_create();
        g_assert_true(settings_parse_headers(headers, files[i], true, NULL));
        g_assert_cmpstr(attributes_get(headers, "a"), ==, "b");
    }
}

static void test_spellings_of_flags(void)
{
    g_autoptr(Settings) settings =
        load("keep-alive: true", -1, "",
             "--Max_Depth 100 --service.name=--A_b.c --service-version -1 --exit-with-jvm --keep-alive false");
    g_assert_cmpint(settings->max_depth, ==, 100);
    g_assert_cmpstr(settings->service_name, ==, "--A_b.c");
    g_assert_cmpstr(settings->service_version, ==, "-1");
    g_assert_true(settings->exit_with_jvm);
    g_assert_false(settings->keep_alive);
}

static void test_salvage(void)
{
    static const char *const cases[][2] = {
        { "windw: 1s\nlisten: ':1234'\nlog:\n  format: json\nkeep-alive: yes", "" },
        { "{listen: ':1234', log.format: json, keep-alive: true, window: soon}", "" },
        { "\xef\xbb\xbflisten: \":1234\"\r\nwindow: [\r\n  keep-alive: no\r\nlog.format: json # so\r\nkeep-alive: "
          "on\r\n",
          "" },
        { "listen: ':1'", " --win stray -xy --window --listen :1234 --keep-alive --log-format=json" },
        { "listen: ':1234'\nlog.format: json", " --listen nowhere --keep-alive=1" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = write_file(cases[i][0], -1);
        g_autofree char *command = g_strconcat("--config ", path, cases[i][1], NULL);
        g_auto(GStrv) arguments = g_strsplit(command, " ", -1);
        g_autoptr(Settings) settings = settings_salvage(arguments, (char *[]){ NULL });
        g_unlink(path);
        g_assert_cmpint(settings->listen.port, ==, 1234);
        g_assert_cmpint(settings->log_format, ==, LOG_AS_JSON);
        g_assert_true(settings->keep_alive);
    }
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/settings/rank-of-sources", test_rank_of_sources);
    g_test_add_func("/settings/lists-and-signals", test_lists_and_signals);
    g_test_add_func("/settings/ignored-otel-values", test_ignored_otel_values_leave_the_earlier_ones);
    g_test_add_func("/settings/one-signal-over-grpc", test_one_signal_over_grpc);
    g_test_add_func("/settings/files-as-people-save-them", test_files_as_people_save_them);
    g_test_add_func("/settings/headers-with-any-line-ending", test_headers_with_any_line_ending);
    g_test_add_func("/settings/spellings-of-flags", test_spellings_of_flags);
    g_test_add_func("/settings/salvage", test_salvage);
    return g_test_run();
}
