#include "session/heap_histogram.h"

#include "base/text.h"
#include "bytecode/bytes.h"
#include "hotspot/names.h"
#include "model/tally.h"

static void class_destroy(void *class)
{
    g_free(((ClassCount *)class)->name);
    g_free(class);
}

static int compare_classes(const void *left, const void *right)
{
    const ClassCount *a = *(const ClassCount *const *)left, *b = *(const ClassCount *const *)right;
    return (a->bytes < b->bytes) - (a->bytes > b->bytes);
}

static int compare_references(const void *left, const void *right)
{
    const ReferenceCount *a = *(const ReferenceCount *const *)left, *b = *(const ReferenceCount *const *)right;
    return (a->count < b->count) - (a->count > b->count);
}

static void parse_classes(HeapHistogram *histogram, ByteReader *reader, uint64_t count, GPtrArray *by_position)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (CountedClass counted; count-- > 0 && take_copy(reader, &counted, sizeof counted);) {
        ByteReader signature = take_bytes(reader, counted.signature_bytes);
        g_autofree char *name = bytes_left(signature)
                                    ? class_name_from_signature((const char *)signature.at, bytes_left(signature))
                                    : g_strdup("[other]");
        ClassCount *class = g_hash_table_lookup(by_name, name);
        if (!class) {
            g_ptr_array_add(histogram->classes,
                            class = g_memdup2(&(ClassCount){ .name = g_steal_pointer(&name) }, sizeof *class));
            g_hash_table_insert(by_name, class->name, class);
        }
        class->instances = add_saturating(class->instances, (int64_t)(counted.instances & INT64_MAX));
        class->bytes = add_saturating(class->bytes, (int64_t)(counted.bytes & INT64_MAX));
        g_ptr_array_add(by_position, class);
    }
}

static void parse_references(HeapHistogram *histogram, ByteReader *reader, const GPtrArray *by_position)
{
    g_autoptr(GHashTable) by_pair = g_hash_table_new(NULL, NULL);
    for (CountedReference counted;
         take_copy(reader, &counted, sizeof counted) && MAX(counted.from, counted.to) < by_position->len;) {
        ReferenceCount wanted = { by_position->pdata[counted.from], by_position->pdata[counted.to],
                                  counted.is_static != 0, 0 };
        void *key =
            GSIZE_TO_POINTER(hash_mix(hash_mix((uintptr_t)wanted.from, (uintptr_t)wanted.to), wanted.is_static));
        ReferenceCount *reference = g_hash_table_lookup(by_pair, key);
        if (!reference) {
            g_ptr_array_add(histogram->references, reference = g_memdup2(&wanted, sizeof wanted));
            g_hash_table_insert(by_pair, key, reference);
        }
        reference->count = add_saturating(reference->count, (int64_t)(counted.count & INT64_MAX));
    }
}

HeapHistogram *heap_histogram_parse(GBytes *reply, uint64_t class_count)
{
    HeapHistogram histogram = { g_ptr_array_new_with_free_func(class_destroy), g_ptr_array_new_with_free_func(g_free) };
    g_autoptr(GPtrArray) by_position = g_ptr_array_new();
    ByteReader reader = bytes_reader(reply);
    parse_classes(&histogram, &reader, class_count, by_position);
    parse_references(&histogram, &reader, by_position);
    g_ptr_array_sort(histogram.classes, compare_classes);
    g_ptr_array_sort(histogram.references, compare_references);
    return g_memdup2(&histogram, sizeof histogram);
}

HeapHistogram *heap_histogram_take(AgentRequests *agent_requests, uint64_t parts, GError **error)
{
    g_autoptr(GBytes) reply = agent_request(agent_requests, REQUEST_HEAP_HISTOGRAM, &parts, NULL, 0, error);
    return reply ? heap_histogram_parse(reply, parts) : NULL;
}

void heap_histogram_destroy(HeapHistogram *histogram)
{
    g_ptr_array_unref(histogram->references);
    g_ptr_array_unref(histogram->classes);
    g_free(histogram);
}
