#include "attach/attach_socket.h"
#include "attach/refusal.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "hotspot/names.h"
#include "unwind/symbols.h"

#define CHECK_TEXT(made, expected) \
    do { \
        g_autofree char *text = (made); \
        g_assert_cmpstr(text, ==, expected); \
    } while (0)

static void test_modified_utf8(void)
{
    static const char *const cases[][2] = {
        { "\xed\xa0\xbd\xed\xb8\x80", "\U0001F600" }, { "a\xc0\x80z", "a\uFFFDz" }, { "\xed\xa0\xbdz", "\uFFFDz" },
        { "cut\xe6\x97", "cut\uFFFD\uFFFD" },         { "gr\xc3\xb6", "gr\u00f6" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        CHECK_TEXT(text_from_java(cases[i][0], strlen(cases[i][0])), cases[i][1]);
}

static void test_class_names(void)
{
    static const char *const cases[][2] = {
        { "[[I", "int[][]" },
        { "[Ljava/util/Map$Entry;", "java.util.Map$Entry[]" },
        { "La/B$$Lambda$12/1831932724;", "a.B$$Lambda" },
        { "La/B$$Lambda$12.0x0000000800c03000;", "a.B$$Lambda" },
        { "La/B$$Lambda+0x00007f0a0c001000;", "a.B$$Lambda" },
        { "Ljava/lang/invoke/LambdaForm$MH+0x0000000800c00400;", "java.lang.invoke.LambdaForm$MH" },
        { "Ljdk/proxy2/$Proxy61;", "jdk.proxy.$Proxy" },
        { "Lsun/reflect/GeneratedMethodAccessor7;", "sun.reflect.GeneratedMethodAccessor" },
        { "La/B$$EnhancerBySpringCGLIB$$1f2e3d4c;", "a.B$$EnhancerBySpringCGLIB" },
        { "La/B$HibernateProxy$aB3dE9xY;", "a.B$HibernateProxy" },
        { "Lorg/h2/Http11Proxy2$1;", "org.h2.Http11Proxy2$1" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        CHECK_TEXT(class_name_from_signature(cases[i][0], strlen(cases[i][0])), cases[i][1]);
}

static void test_other_names(void)
{
    CHECK_TEXT(symbol_display_name("_ZN2os5sleepEP6Threadlb.part.0"), "os::sleep");
    CHECK_TEXT(symbol_display_name("_ZNK1AclEPFviE"), "A::operator()");
    CHECK_TEXT(symbol_display_name("memcpy@@GLIBC_2.14"), "memcpy");
    CHECK_TEXT(text_fold_digits("pool-12-thread-3"), "pool-N-thread-N");
    CHECK_TEXT(text_fold_digits("C2 CompilerThread0"), "C2 CompilerThreadN");
}

static void test_units(void)
{
    static const struct {
        const char *text;
        int64_t duration, size; /* -1 if it is refused */
    } cases[] = {
        { "10 s", 10 * SECOND, -1 },
        { "1h30m", 90 * MINUTE, -1 },
        { "1.5MS", 1500 * MICROSECOND, -1 },
        { "4m", 4 * MINUTE, 4 << 20 },
        { "512k", -1, 512 << 10 },
        { "4 Mi", -1, 4 << 20 },
        { "1MB", -1, 1000000 },
        { "100", -1, 100 },
        { "0", 0, 0 },
        { "", -1, -1 },
        { "-1s", -1, -1 },
        { "1,5s", -1, -1 },
        { "99999999999999999999h", -1, -1 },
        { "1e3", -1, -1 },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int64_t duration = -1, size = -1;
        units_parse_duration(cases[i].text, &duration, NULL);
        units_parse_size(cases[i].text, &size, NULL);
        g_assert_cmpint(duration, ==, cases[i].duration);
        g_assert_cmpint(size, ==, cases[i].size);
    }
}

static GString *read_argument_file(const char *path, G_GNUC_UNUSED const void *context)
{
    return strcmp(path, "args") == 0 ? g_string_new("# -jar not.jar\n-cp \"a b\" -Xrs\n@args") : NULL;
}

static void test_launch(void)
{
    static const char *const cases[][2] = {
        { "java -Xmx1g -cp lib/* a.Main secret", "a.Main" },
        { "/jdk/bin/java -jar -Dx=y /srv/app.jar secret", "app.jar" },
        { "java -p mods --add-opens a/b=c -m shop/a.Main", "a.Main" },
        { "launcher secret", "launcher" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_auto(GStrv) words = g_strsplit(cases[i][0], " ", -1);
        g_autoptr(Launch) launch = launch_parse(words, NULL, read_argument_file, NULL);
        g_assert_cmpstr(launch->name, ==, cases[i][1]);
    }
    g_auto(GStrv) words = g_strsplit("java -XX:-A -XX:+B @args", " ", -1);
    g_auto(GStrv) environment = g_strsplit("JAVA_TOOL_OPTIONS=-XX:+A;_JAVA_OPTIONS=-XX:-B", ";", -1);
    g_autoptr(Launch) launch = launch_parse(words, environment, read_argument_file, NULL);
    g_assert_true(launch_flag(launch, "ReduceSignalUsage", false));
    g_assert_false(launch_flag(launch, "A", true) || launch_flag(launch, "B", true));
}

static void test_load_replies(void)
{
    int result = -1;
    g_assert_true(attach_parse_load_reply("0\n101\n", &result, NULL) && result == 101);
    g_assert_true(attach_parse_load_reply("0\nreturn code: 0\n", &result, NULL) && result == 0);
    g_autoptr(GError) error = NULL;
    g_assert_false(attach_parse_load_reply("0\n/a.so was not loaded.\nfailed to map segment\n", &result, &error));
    g_assert_cmpint(error->code, ==, REFUSAL_LOAD_FAILED);
    g_assert_nonnull(strstr(error->message, "failed to map segment"));
}

static void test_patterns(void)
{
    g_assert_true(text_matches("java/util/*Map.get*", "java.util.HashMap.getNode"));
    g_assert_true(text_matches("*.größe", "a/b.größe"));
    g_assert_true(text_matches("*", ""));
    g_assert_false(text_matches("Map", "HashMap"));
    g_assert_true(text_matches("*empty?", "List.empty?"));
    g_assert_false(text_matches("*empty?", "List.emptyX"));
    g_assert_true(text_matches("*a*\xf0", "ba\xe2.\xf0"));
    g_assert_false(text_matches("*a*b", "a\xf0"));
}

static void test_unix_time(void)
{
    g_autofree char *leap_day = text_from_unix_time(INT64_C(1709251199007999999));
    g_assert_cmpstr(leap_day, ==, "2024-02-29T23:59:59.007Z");
    g_autofree char *latest = text_from_unix_time(INT64_MAX);
    g_assert_cmpstr(latest, ==, "2262-04-11T23:47:16.854Z");
}

int main(int count, char **arguments)
{
    g_test_init(&count, &arguments, NULL);
    g_test_add_func("/text/modified-utf8", test_modified_utf8);
    g_test_add_func("/text/class-names", test_class_names);
    g_test_add_func("/text/other-names", test_other_names);
    g_test_add_func("/text/units", test_units);
    g_test_add_func("/text/launch", test_launch);
    g_test_add_func("/text/load-replies", test_load_replies);
    g_test_add_func("/text/patterns", test_patterns);
    g_test_add_func("/text/unix-time", test_unix_time);
    return g_test_run();
}
