/* The input is the agent's reply to a search for the paths to a class. */
#include "agent/protocol.h"
#include "http/heap_paths.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) reply = g_bytes_new_static(data, size);
    json_t *paths = heap_paths_describe(bytes_reader(reply));
    g_assert_cmpuint(json_array_size(paths), <=, LISTING_LIMIT);
    for (size_t i = 0; i < json_array_size(paths); i++)
        g_assert_cmpint(json_integer_value(json_object_get(json_array_get(paths, i), "instances")), >=, 0);
    char *text = json_dumps(paths, 0);
    g_assert_true(text && g_utf8_validate(text, -1, NULL));
    free(text);
    json_decref(paths);
    return 0;
}
