/* packing.h: help with protobuf-c. Packed messages of one type can be joined into one, so a large message is packed
 * piece by piece and never exists as a tree.
 * Ownership: a PackedTable borrows its output.
 * Threads: one for each table or scratch array.
 * Memory: a table keeps a hash of each distinct entry until it is cleared. */
#pragma once
#include <glib.h>
#include <protobuf-c/protobuf-c.h>

void pack_append(GByteArray *out, const void *message);

/* Gives each distinct entry of a table its position, from 0 on, and appends it to out on first sight. */
typedef struct {
    GByteArray *out;
    GHashTable *positions;
} PackedTable;

PackedTable packed_table_create(GByteArray *out);
void packed_table_clear(PackedTable *table);
int32_t packed_table_intern(PackedTable *table, const void *message);

/* Memory for the parts of a message, all freed with the array. */
GPtrArray *scratch_create(void);
void *scratch_copy(GPtrArray *scratch, const void *from, size_t bytes);
void *scratch_zeros(GPtrArray *scratch, size_t bytes);

/* protobuf-c's fields are not const, though packing only reads them. */
static inline char *unconst(const char *text)
{
    return (char *)(uintptr_t)text;
}
