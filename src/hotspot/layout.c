#include "hotspot/layout.h"

#include "base/error.h"

#include <stddef.h>

enum { ENTRY_LIMIT = 20000, NAME_LIMIT = 200, LARGEST_THREAD_OFFSET = 1 << 14 };

typedef struct {
    size_t member;
    const char *names;
    bool needed;
} LayoutRow;

#define NEEDED_ROW(member, names) { offsetof(Layout, member), names, true },
#define OPTIONAL_ROW(member, names) { offsetof(Layout, member), names, false },
static const LayoutRow rows[] = { HOTSPOT_LAYOUT(NEEDED_ROW, OPTIONAL_ROW) };

static char *column_text(Memory *memory, uint64_t entry, uint64_t column)
{
    return memory_string(memory, memory_word(memory, entry + column), NAME_LIMIT);
}

static void read_table(GHashTable *known, Memory *memory, const VmTable *table, char sigil)
{
    for (uint64_t i = 0; i < ENTRY_LIMIT; i++) {
        uint64_t entry = table->entries + i * table->stride, value;
        g_autofree char *name = column_text(memory, entry, table->type_name);
        if (!name)
            return;
        char *key;
        if (sigil) {
            key = g_strdup_printf("%c%s", sigil, name);
            value = memory_relative(memory, 0, entry + table->value);
        } else {
            g_autofree char *field = column_text(memory, entry, table->field_name);
            key = g_strconcat(name, "::", field, NULL);
            value = memory_word(memory,
                                entry + (memory_int(memory, entry + table->is_static) ? table->address : table->value));
        }
        g_hash_table_insert(known, key, GSIZE_TO_POINTER(value));
    }
}

static uint64_t look_up(GHashTable *known, const char *names)
{
    g_auto(GStrv) alternatives = g_strsplit(names, " ", -1);
    void *value;
    for (char **name = alternatives; *name; name++)
        if (g_hash_table_lookup_extended(known, *name, NULL, &value))
            return GPOINTER_TO_SIZE(value);
    return ABSENT;
}

bool layout_read(Layout *layout, Memory *memory, const VmTables *tables, GError **error)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    read_table(known, memory, &tables->fields, '\0');
    read_table(known, memory, &tables->types, '#');
    read_table(known, memory, &tables->constants, '=');
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        uint64_t value = look_up(known, rows[i].names);
        if (rows[i].needed && !present(value))
            return fail(error, "its tables do not describe %s", rows[i].names);
        G_STRUCT_MEMBER(uint64_t, layout, rows[i].member) = value;
    }
    /* The agent reads by these offsets with no safety net. */
    if ((layout->thread_anchor | layout->thread_state | layout->thread_os_thread | layout->thread_stack_base |
         layout->thread_stack_size | layout->anchor_sp | layout->anchor_pc | layout->anchor_fp) >=
        LARGEST_THREAD_OFFSET)
        return fail(error, "its tables give impossible offsets in JavaThread");
    return true;
}

bool layout_has_scopes(const Layout *layout)
{
    if (!present(layout->nmethod_positions) || layout->position_bytes == 0)
        return false;
    if (present(layout->nmethod_immutable_data))
        return present(layout->nmethod_scopes_offset) && present(layout->blob_mutable_data) &&
               present(layout->blob_relocation_size);
    return present(layout->nmethod_dependencies) && present(layout->nmethod_metadata) &&
           (present(layout->nmethod_scopes_begin) || present(layout->nmethod_scopes_offset));
}

ThreadLayout layout_for_agent(const Layout *layout)
{
    /* Where the state is not exported, it is the int before the one that is. */
    uint64_t os_state = present(layout->os_thread_state)         ? layout->os_thread_state
                        : present(layout->os_thread_interrupted) ? layout->os_thread_interrupted - sizeof(int32_t)
                                                                 : layout->os_thread_id;
    return (ThreadLayout){
        .anchor_sp = (uint32_t)(layout->thread_anchor + layout->anchor_sp),
        .anchor_pc = (uint32_t)(layout->thread_anchor + layout->anchor_pc),
        .anchor_fp = (uint32_t)(layout->thread_anchor + layout->anchor_fp),
        .state = (uint32_t)layout->thread_state,
        .os_thread = (uint32_t)layout->thread_os_thread,
        .stack_base = (uint32_t)layout->thread_stack_base,
        .stack_size = (uint32_t)layout->thread_stack_size,
        .os_thread_id = (uint32_t)layout->os_thread_id,
        .os_thread_state = (uint32_t)os_state,
        .native_function = (uint32_t)layout->method_bytes,
        .state_in_java = (uint32_t)layout->state_in_java,
    };
}
