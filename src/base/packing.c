#include "base/packing.h"

#include "base/text.h"

#include <string.h>

void pack_append(GByteArray *out, const void *message)
{
    guint start = out->len;
    g_byte_array_set_size(out, start + (guint)protobuf_c_message_get_packed_size(message));
    if (out->len > start)
        protobuf_c_message_pack(message, out->data + start);
}

PackedTable packed_table_create(GByteArray *out)
{
    return (PackedTable){ out, g_hash_table_new(NULL, NULL) };
}

void packed_table_clear(PackedTable *table)
{
    g_hash_table_unref(table->positions);
}

int32_t packed_table_intern(PackedTable *table, const void *message)
{
    guint start = table->out->len;
    pack_append(table->out, message);
    void *key = GSIZE_TO_POINTER(text_hash(0, table->out->data + start, table->out->len - start)), *position;
    if (g_hash_table_lookup_extended(table->positions, key, NULL, &position)) {
        g_byte_array_set_size(table->out, start);
    } else {
        position = GUINT_TO_POINTER(g_hash_table_size(table->positions));
        g_hash_table_insert(table->positions, key, position);
    }
    return GPOINTER_TO_INT(position);
}

GPtrArray *scratch_create(void)
{
    return g_ptr_array_new_with_free_func(g_free);
}

void *scratch_zeros(GPtrArray *scratch, size_t bytes)
{
    g_ptr_array_add(scratch, g_malloc0(MAX(bytes, 1)));
    return scratch->pdata[scratch->len - 1];
}

void *scratch_copy(GPtrArray *scratch, const void *from, size_t bytes)
{
    return memcpy(scratch_zeros(scratch, bytes), from, bytes);
}
