/* The input is the number of classes, in one byte, and the agent's reply to a count of the heap. */
#include "session/heap_histogram.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    g_autoptr(GBytes) reply = g_bytes_new_static(data + 1, size - 1);
    g_autoptr(HeapHistogram) histogram = heap_histogram_parse(reply, *data == UINT8_MAX ? UINT64_MAX : *data);
    int64_t larger = INT64_MAX;
    for (guint i = 0; i < histogram->classes->len; i++) {
        const ClassCount *class = histogram->classes->pdata[i];
        g_assert_true(g_utf8_validate(class->name, -1, NULL));
        g_assert_true(class->instances >= 0 && class->bytes >= 0 && class->bytes <= larger);
        larger = class->bytes;
    }
    for (guint i = 0; i < histogram->references->len; i++) {
        const ReferenceCount *reference = histogram->references->pdata[i];
        g_assert_true(reference->count >= 0 && g_ptr_array_find(histogram->classes, reference->from, NULL) &&
                      g_ptr_array_find(histogram->classes, reference->to, NULL));
    }
    return 0;
}
