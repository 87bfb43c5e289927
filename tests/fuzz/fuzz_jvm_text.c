/* The input is each kind of text and file that comes from a JVM. All that is made of it must be valid UTF-8. */
#include "attach/attach_socket.h"
#include "attach/java_settings.h"
#include "base/attributes.h"
#include "base/text.h"
#include "hotspot/names.h"
#include "hotspot/perf_data.h"
#include "unwind/library_names.h"
#include "unwind/symbol_names.h"

static void check_and_free(char *text)
{
    g_assert_true(!text || g_utf8_validate(text, -1, NULL));
    g_free(text);
}

static GString *read_same_text(G_GNUC_UNUSED const char *path, const void *text)
{
    return g_string_new(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *bytes = (const char *)data;
    g_autofree char *text = g_strndup(bytes, size);
    check_and_free(text_from_java(bytes, size));
    check_and_free(class_name_from_internal(bytes, size));
    check_and_free(class_name_from_signature(bytes, size));
    check_and_free(symbol_display_name(text));
    check_and_free(library_name(text, NULL, "c0ffee"));
    g_autoptr(GString) file = g_string_new_len(bytes, (gssize)size);
    check_and_free(manifest_value(file, "a.b"));
    check_and_free(properties_value(file, "a.b"));
    check_and_free(yaml_value(file, "a.b"));
    g_autoptr(GString) printable = g_string_new(NULL);
    text_append_printable(printable, text, ";");
    g_assert_true(g_utf8_validate(printable->str, -1, NULL) && !strpbrk(printable->str, ";\r\n\x1b"));

    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    g_autoptr(Launch) launch = launch_parse(lines, lines, read_same_text, text);
    check_and_free(g_strdup(launch->name));
    g_assert_true(!launch->is_jar || strchr(launch->name, '.'));
    g_autoptr(GArray) attributes = attributes_create();
    attributes_parse(attributes, text, true, NULL);
    attach_parse_load_reply(text, &(int){ 0 }, NULL);
    size_t length;
    const uint8_t *counter = perf_data_find(data, size, "name", &length);
    g_assert_true(!counter || counter + length <= data + size);
    return 0;
}
