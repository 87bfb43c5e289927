/* The input is a settings file, a file of headers, and, line by line, both flags and an environment. */
#include "base/attributes.h"
#include "config/loading.h"
#include "config/yaml_file.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(GError) error = NULL;
    char *nothing[] = { NULL };
    g_autoptr(Settings) settings = settings_load(nothing, nothing, warnings, NULL);
    g_assert_true(yaml_apply(settings, "file", (const char *)data, size, &error) == (error == NULL));
    g_hash_table_unref(yaml_salvage((const char *)data, size));
    settings_parse_headers(settings->otel_attributes, text, true, NULL);

    g_autofree char *lower = g_ascii_strdown(text, -1);
    if (strstr(lower, "config")) /* which would read any file */
        return 0;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    G_GNUC_UNUSED g_autoptr(Settings) from_flags = settings_load(lines, nothing, warnings, NULL);
    G_GNUC_UNUSED g_autoptr(Settings) from_environment = settings_load(nothing, lines, warnings, NULL);
    return 0;
}
