#include "attach/attach_socket.h"
#include "attach/java_settings.h"
#include "attach/refusal.h"
#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "hotspot/names.h"
#include "unwind/library_names.h"
#include "unwind/symbol_names.h"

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

static void test_symbol_names(void)
{
    static const char *const cases[][2] = {
        { "_ZN4core3ptr46drop_in_place$LT$alloc..vec..Vec$LT$u8$GT$$GT$17h0123456789abcdefE.llvm.42",
          "core::ptr::drop_in_place<alloc::vec::Vec<u8>>" },
        { "_RNvCsFGabc_4shop10CFGBuilder.llvm.42", "shop::CFGBuilder" },
        { "_RNvC4shopu9gre_6ka8i", "shop::gr\u00f6\u00dfe" },
        { "_Reset", "_Reset" },
        { "runtime.mallocgc", "runtime.mallocgc" },
        { "net/http.(*conn).serve", "net/http.(*conn).serve" },
        { "read_block.constprop.0.isra.0", "read_block" },
        { "read_block.cold", "read_block" },
        { "main.parts", "main.parts" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        CHECK_TEXT(symbol_display_name(cases[i][0]), cases[i][1]);
}

/* Each would keep its demangler busy for years. */
static void test_endless_symbols(void)
{
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    g_autoptr(GString) cpp = g_string_new("_Z1f1aI1bE");
    for (int i = 1; i < 35; i++) {
        char last = g_ascii_toupper(digits[i]);
        g_string_append_printf(cpp, "S_IS%c_S%c_S%c_E", last, last, last);
    }
    const char *symbols[] = { cpp->str, "_RMINtC1a1bFGzzzzzzzzzz_EuEu", "_RINvC1a1bFGzzzzzzzzzz_EuE",
                              "_RINvC1a1bTuuuuuuuuETB7_B7_B7_B7_B7_B7_B7_B7_ETBh_Bh_Bh_Bh_Bh_Bh_Bh_Bh_E"
                              "TBH_BH_BH_BH_BH_BH_BH_BH_ETB17_B17_B17_B17_B17_B17_B17_B17_E"
                              "TB1x_B1x_B1x_B1x_B1x_B1x_B1x_B1x_EE" };
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
        CHECK_TEXT(symbol_display_name(symbols[i]), symbols[i]);
}

static void test_library_names(void)
{
    static const char *const cases[][3] = {
        { "/tmp/libzstd-jni-1.5.6-1018446744073709551615.so (deleted)", NULL, "libzstd-jni.so" },
        { "/tmp/libnetty_tcnative_linux_aarch_6412345678901.so", NULL, "libnetty_tcnative_linux_aarch_64.so" },
        { "/tmp/jansi-2.4.0-9f3ab61c07d2e45-libjansi.so", NULL, "libjansi.so" },
        { "/tmp/jffi123456789012345678.so", NULL, "jffi.so" },
        { "/tmp/libcodec-0f8fad5b-d9cb-469f-a165-70867728950e.so", NULL, "libcodec.so" },
        { "/tmp/0f8fad5b-d9cb-469f-a165-70867728950e.so", NULL, "c0ffee00.so" },
        { "/tmp/libleveldbjni-64-1-123456789012345.8", NULL, "libleveldbjni-c0ffee00.so" },
        { "/memfd:libcodec.so (deleted)", NULL, "libcodec.so" },
        { "/tmp/aB3xYz", "../build/libown.so", "libown.so" },
        { "/lib/libz.so.1.2.13", "libz.so.1", "libz.so.1" },
        { "/lib/libgtk-3.so", NULL, "libgtk-3.so" },
        { "/jdk/bin/java", NULL, "java" },
        { "[vdso]", "linux-vdso.so.1", "vdso" },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        CHECK_TEXT(library_name(cases[i][0], cases[i][1], "c0ffee0011"), cases[i][2]);
}

static void test_java_settings(void)
{
    static const struct {
        char *(*read)(const GString *text, const char *key);
        const char *text, *value;
    } cases[] = {
        { properties_value,
          "\xef\xbb\xbf"
          "a.b = one \r\n",
          "one" },
        { properties_value, "a.b=one\ra.bc=two\r a.b three\n#---\na.b=four", "three" },
        { properties_value, "# comment \\\nc=d\\\\\na.b:caf\xe9\\u0021\\:", "caf\u00e9!:" },
        { properties_value, "c=d\\\na.b=continued", NULL },
        { manifest_value, "A.B: caf\xc3\r\n \xa9\r\n", "caf\u00e9" },
        { manifest_value, "c: d\n\nName: e\na.b: later\n", NULL },
        { yaml_value, "c:\n  a.b: no\n? [a]\n: {b: no}\na:\n  c: [1]\n  b: \"yes\"\n", "yes" },
        { yaml_value, "c: d\n---\na.b: later\n", NULL },
        { yaml_value, "a: {b: [", NULL },
        { yaml_value, "", NULL },
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) file = g_string_new(cases[i].text);
        CHECK_TEXT(cases[i].read(file, "a.b"), cases[i].value);
    }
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
    g_test_add_func("/text/symbol-names", test_symbol_names);
    g_test_add_func("/text/endless-symbols", test_endless_symbols);
    g_test_add_func("/text/library-names", test_library_names);
    g_test_add_func("/text/java-settings", test_java_settings);
    g_test_add_func("/text/other-names", test_other_names);
    g_test_add_func("/text/units", test_units);
    g_test_add_func("/text/launch", test_launch);
    g_test_add_func("/text/load-replies", test_load_replies);
    g_test_add_func("/text/patterns", test_patterns);
    g_test_add_func("/text/unix-time", test_unix_time);
    return g_test_run();
}
