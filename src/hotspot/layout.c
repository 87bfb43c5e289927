#include "hotspot/layout.h"

#include "base/error.h"

#include <stddef.h>
#include <string.h>

enum { ENTRY_LIMIT = 20000, NAME_LIMIT = 200 };

typedef struct {
    size_t member;
    const char *names;
    bool needed;
} LayoutRow;

#define NEEDED_ROW(member, names) { offsetof(Layout, member), names, true },
#define OPTIONAL_ROW(member, names) { offsetof(Layout, member), names, false },
static const LayoutRow rows[] = { HOTSPOT_LAYOUT(NEEDED_ROW, OPTIONAL_ROW) };
static const LayoutRow integer_rows[] = { HOTSPOT_INTEGERS(NEEDED_ROW, OPTIONAL_ROW) };

typedef struct {
    uint64_t value;
    uint64_t type_column; /* of a field: where its entry points at the name of its type */
} Entry;

static char *column_text(Memory *memory, uint64_t column)
{
    return memory_string(memory, memory_word(memory, column), NAME_LIMIT);
}

static void read_table(GHashTable *known, Memory *memory, const VmTable *table, char sigil)
{
    for (uint64_t i = 0; i < ENTRY_LIMIT; i++) {
        uint64_t at = table->entries + i * table->stride;
        g_autofree char *name = column_text(memory, at + table->type_name);
        if (!name)
            return;
        char *key;
        Entry entry = { 0 };
        if (sigil) {
            key = g_strdup_printf("%c%s", sigil, name);
            entry.value = (uint64_t)(int64_t)memory_int(memory, at + table->value);
        } else {
            g_autofree char *field = column_text(memory, at + table->field_name);
            key = g_strconcat(name, "::", field, NULL);
            entry.value =
                memory_word(memory, at + (memory_int(memory, at + table->is_static) ? table->address : table->value));
            entry.type_column = at + table->field_name + sizeof(uint64_t);
        }
        g_hash_table_insert(known, key, g_memdup2(&entry, sizeof entry));
    }
}

static Entry look_up(GHashTable *known, const char *names)
{
    g_auto(GStrv) alternatives = g_strsplit(names, " ", -1);
    for (char **name = alternatives; *name; name++) {
        const Entry *entry = g_hash_table_lookup(known, *name);
        if (entry)
            return *entry;
    }
    return (Entry){ .value = ABSENT };
}

static IntegerField look_up_integer(GHashTable *known, Memory *memory, const char *names)
{
    Entry field = look_up(known, names);
    g_autofree char *declared = present(field.value) ? column_text(memory, field.type_column) : NULL;
    const char *type = declared ? declared + (g_str_has_prefix(declared, "const ") ? strlen("const ") : 0) : "";
    g_autofree char *key = g_strconcat("#", type, NULL);
    const Entry *size = g_hash_table_lookup(known, key);
    if (!declared || !size || size->value == 0 || size->value > sizeof(uint64_t))
        return (IntegerField){ .offset = ABSENT };
    bool is_unsigned = *type == 'u' || g_str_has_prefix(type, "ju") || strcmp(type, "size_t") == 0;
    return (IntegerField){ field.value, (uint32_t)size->value, !is_unsigned };
}

static bool check_row(const LayoutRow *row, uint64_t value, GError **error)
{
    return !row->needed || present(value) || fail(error, "its tables do not describe %s", row->names);
}

bool layout_read(Layout *layout, Memory *memory, const VmTables *tables, GError **error)
{
    g_autoptr(GHashTable) known = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    read_table(known, memory, &tables->fields, '\0');
    read_table(known, memory, &tables->types, '#');
    read_table(known, memory, &tables->constants, '=');
    for (const LayoutRow *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        uint64_t value = G_STRUCT_MEMBER(uint64_t, layout, row->member) = look_up(known, row->names).value;
        if (!check_row(row, value, error))
            return false;
    }
    for (const LayoutRow *row = integer_rows; row < integer_rows + G_N_ELEMENTS(integer_rows); row++) {
        IntegerField field = G_STRUCT_MEMBER(IntegerField, layout, row->member) =
            look_up_integer(known, memory, row->names);
        if (!check_row(row, field.offset, error))
            return false;
    }
    if (layout->thread_state.bytes != sizeof(int32_t) || layout->os_thread_id.bytes != sizeof(int32_t))
        return fail(error, "its tables give a thread's state or id a width that the agent cannot read");
    /* The agent reads by these offsets with no safety net. */
    if ((layout->thread_anchor | layout->thread_state.offset | layout->thread_os_thread | layout->thread_stack_base |
         layout->thread_stack_size | layout->anchor_sp | layout->anchor_pc | layout->anchor_fp) >=
        LARGEST_THREAD_OFFSET)
        return fail(error, "its tables give impossible offsets in JavaThread");
    return true;
}

bool layout_has_scopes(const Layout *layout)
{
    if (!present(layout->nmethod_positions.offset) || layout->position_bytes == 0)
        return false;
    if (present(layout->nmethod_immutable_data))
        return present(layout->nmethod_scopes_offset.offset) && present(layout->blob_mutable_data) &&
               present(layout->blob_relocation_size.offset);
    return present(layout->nmethod_dependencies.offset) && present(layout->nmethod_metadata.offset) &&
           (present(layout->nmethod_scopes_begin) || present(layout->nmethod_scopes_offset.offset));
}

static uint32_t offset_in_thread(uint64_t offset)
{
    return offset < LARGEST_THREAD_OFFSET ? (uint32_t)offset : 0;
}

static MonitorLayout describe_monitors(const Layout *layout)
{
    if ((layout->monitor_owner | layout->monitor_object) >= LARGEST_THREAD_OFFSET)
        return (MonitorLayout){ 0 };
    bool has_stack = (layout->thread_held_objects | layout->held_end | layout->held_first) < LARGEST_THREAD_OFFSET;
    return (MonitorLayout){ offset_in_thread(layout->thread_awaited_monitor), (uint32_t)layout->monitor_owner,
                            (uint32_t)layout->monitor_object,
                            has_stack ? offset_in_thread(layout->thread_held_objects + layout->held_end) : 0,
                            has_stack ? offset_in_thread(layout->thread_held_objects + layout->held_first) : 0 };
}

JvmLayout layout_for_agent(const Layout *layout)
{
    /* Where the state is not exported, it is the int before the one that is. */
    uint64_t os_state = present(layout->os_thread_state)         ? layout->os_thread_state
                        : present(layout->os_thread_interrupted) ? layout->os_thread_interrupted - sizeof(int32_t)
                                                                 : layout->os_thread_id.offset;
    /* The tables lack the allocation sampler, which has always come next. The agent proves that before it writes. */
    uint64_t sampler = layout->thread_allocated_bytes + sizeof(int64_t);
    return (JvmLayout){
        .anchor_sp = (uint32_t)(layout->thread_anchor + layout->anchor_sp),
        .anchor_pc = (uint32_t)(layout->thread_anchor + layout->anchor_pc),
        .anchor_fp = (uint32_t)(layout->thread_anchor + layout->anchor_fp),
        .state = (uint32_t)layout->thread_state.offset,
        .os_thread = (uint32_t)layout->thread_os_thread,
        .stack_base = (uint32_t)layout->thread_stack_base,
        .stack_size = (uint32_t)layout->thread_stack_size,
        .os_thread_id = (uint32_t)layout->os_thread_id.offset,
        .os_thread_state = (uint32_t)os_state,
        .native_function = (uint32_t)layout->method_bytes,
        .state_in_java = (uint32_t)layout->state_in_java,
        .state_in_native = (uint32_t)layout->state_in_native,
        .sample_distance = offset_in_thread(sampler),
        .running_id = offset_in_thread(layout->thread_running_id),
        .running_handle = offset_in_thread(layout->thread_running_handle),
        .own_handle = offset_in_thread(layout->thread_own_handle),
        .monitor = describe_monitors(layout),
    };
}
