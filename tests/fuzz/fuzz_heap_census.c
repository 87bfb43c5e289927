/* The input is the number of classes, in one byte, and the agent's reply to a count of the heap. */
#include "collector/heap_census.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    g_autoptr(GBytes) reply = g_bytes_new_static(data + 1, size - 1);
    g_autoptr(HeapCensus) census = heap_census_parse(reply, *data == UINT8_MAX ? UINT64_MAX : *data);
    int64_t larger = INT64_MAX;
    for (guint i = 0; i < census->classes->len; i++) {
        const ClassCount *class = census->classes->pdata[i];
        g_assert_true(g_utf8_validate(class->name, -1, NULL));
        g_assert_true(class->instances >= 0 && class->bytes >= 0 && class->bytes <= larger);
        larger = class->bytes;
    }
    for (guint i = 0; i < census->references->len; i++) {
        const ReferenceCount *reference = census->references->pdata[i];
        g_assert_true(reference->count >= 0 && g_ptr_array_find(census->classes, reference->from, NULL) &&
                      g_ptr_array_find(census->classes, reference->to, NULL));
    }
    return 0;
}
