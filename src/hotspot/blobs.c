#include "hotspot/blobs.h"

#include "base/clock.h"
#include "base/text.h"

#include <string.h>

/* A site counts as one entry, and a blob as this many. */
enum {
    ENTRY_LIMIT = 32768,
    BLOB_ENTRIES = 4,
    RECENT_EPOCHS = 2,
    SHORTCUTS = 2048,
    NAME_LIMIT = 100,
    LARGEST_BLOB = 1 << 28,
    LARGEST_FRAME_WORDS = 1 << 20
};

/* What the tree and that blob's table have for an address. It holds until any blob leaves the tree. */
typedef struct {
    uint64_t pc, removals;
    Blob *blob;
    Site *site; /* or NULL */
} Shortcut;

struct Blobs {
    const CodeHeaps *heaps;
    Memory *memory;
    const Layout *layout;
    GTree *by_address;
    GPtrArray *replaced;
    size_t entries;
    uint64_t removals;
    Shortcut shortcuts[SHORTCUTS];
};

/* Ranges that overlap are equal. */
static int compare_ranges(const void *left, const void *right)
{
    const Range *a = left, *b = right;
    return (a->begin >= b->end) - (a->end <= b->begin);
}

static void site_destroy(void *data)
{
    Site *site = data;
    for (uint32_t i = 0; i < site->depth; i++)
        frame_release(site->frames[i]);
    g_free(site);
}

static void destroy_blob(Blobs *blobs, Blob *blob)
{
    blobs->entries -= BLOB_ENTRIES + g_hash_table_size(blob->sites);
    g_hash_table_unref(blob->sites);
    g_free(blob->name);
    g_free(blob);
}

static void remove_from_tree(Blobs *blobs, const Blob *blob)
{
    g_tree_remove(blobs->by_address, &blob->range);
    blobs->removals++;
}

static Shortcut *look_up(Blobs *blobs, uint64_t pc)
{
    Shortcut *shortcut = &blobs->shortcuts[hash_mix(pc, 0) % SHORTCUTS];
    if (shortcut->pc != pc || shortcut->removals != blobs->removals || !shortcut->blob)
        *shortcut = (Shortcut){ pc, blobs->removals, g_tree_lookup(blobs->by_address, &(Range){ pc, pc + 1 }), NULL };
    return shortcut;
}

static void forget_replaced(Blobs *blobs, uint32_t epoch)
{
    for (guint i = blobs->replaced->len; i-- > 0;)
        if (((Blob *)blobs->replaced->pdata[i])->epoch < epoch)
            destroy_blob(blobs, g_ptr_array_steal_index_fast(blobs->replaced, i));
}

static void forget_older(Blobs *blobs, uint32_t epoch)
{
    forget_replaced(blobs, epoch);
    g_autoptr(GPtrArray) older = g_ptr_array_new();
    for (GTreeNode *node = g_tree_node_first(blobs->by_address); node; node = g_tree_node_next(node))
        if (((Blob *)g_tree_node_value(node))->epoch < epoch)
            g_ptr_array_add(older, g_tree_node_value(node));
    for (guint i = 0; i < older->len; i++) {
        remove_from_tree(blobs, older->pdata[i]);
        destroy_blob(blobs, older->pdata[i]);
    }
}

Blobs *blobs_create(const CodeHeaps *heaps)
{
    Blobs *blobs = g_new0(Blobs, 1);
    *blobs = (Blobs){ heaps, heaps->memory, heaps->layout, g_tree_new(compare_ranges), g_ptr_array_new() };
    return blobs;
}

void blobs_destroy(Blobs *blobs)
{
    if (!blobs)
        return;
    forget_older(blobs, UINT32_MAX);
    g_tree_unref(blobs->by_address);
    g_ptr_array_unref(blobs->replaced);
    g_free(blobs);
}

void blobs_trim(Blobs *blobs)
{
    uint32_t epoch = memory_epoch(blobs->memory);
    forget_replaced(blobs, epoch - MIN(epoch, RECENT_EPOCHS));
    if (blobs->entries <= ENTRY_LIMIT)
        return;
    for (uint32_t age = epoch; blobs->entries > ENTRY_LIMIT * 3 / 4; age /= 2)
        forget_older(blobs, epoch + 1 - age);
}

size_t blobs_count(const Blobs *blobs)
{
    return blobs->entries;
}

Site *blobs_known_site(Blobs *blobs, const Blob *blob, uint64_t pc)
{
    Shortcut *shortcut = look_up(blobs, pc);
    if (shortcut->blob != blob)
        return g_hash_table_lookup(blob->sites, GSIZE_TO_POINTER(pc));
    if (!shortcut->site)
        shortcut->site = g_hash_table_lookup(blob->sites, GSIZE_TO_POINTER(pc));
    return shortcut->site;
}

void blobs_keep_site(Blobs *blobs, Blob *blob, uint64_t pc, Site *site)
{
    blobs->entries += (size_t)g_hash_table_insert(blob->sites, GSIZE_TO_POINTER(pc), site);
}

static char *read_name(const Blobs *blobs, uint64_t address)
{
    return memory_string(blobs->memory, memory_word(blobs->memory, address + blobs->layout->blob_name), NAME_LIMIT);
}

static BlobKind kind_by_name(const char *name)
{
    if (strcmp(name, "nmethod") == 0)
        return BLOB_METHOD;
    if (strcmp(name, "native nmethod") == 0)
        return BLOB_NATIVE_WRAPPER;
    if (g_str_has_suffix(name, "adapters"))
        return BLOB_ADAPTER;
    if (strcmp(name, "vtable chunks") == 0 || strcmp(name, "InlineCacheBuffer") == 0)
        return BLOB_DISPATCH;
    return g_str_has_prefix(name, "upcall_stub") ? BLOB_UPCALL : BLOB_STUB;
}

static uint64_t read_identity(const Blobs *blobs, const Blob *blob)
{
    uint64_t address = blob->range.begin;
    uint64_t identity = hash_mix(memory_word(blobs->memory, address + blobs->layout->blob_name),
                                 field_value(blobs->memory, address, blobs->layout->blob_size));
    if (blob_is_java(blob))
        identity = hash_mix(identity, field_value(blobs->memory, address, blobs->layout->nmethod_compile_id));
    return identity;
}

/* Releases keep an address in a blob either whole or as an offset from the blob. */
static uint64_t read_address(const Blobs *blobs, uint64_t blob, uint64_t whole_field, IntegerField offset_field)
{
    if (present(whole_field))
        return memory_word(blobs->memory, blob + whole_field);
    return present(offset_field.offset) ? blob + field_value(blobs->memory, blob, offset_field) : 0;
}

static void read_debug_sections(const Blobs *blobs, Blob *blob)
{
    Memory *memory = blobs->memory;
    const Layout *layout = blobs->layout;
    uint64_t address = blob->range.begin;
    if (present(layout->nmethod_immutable_data)) {
        uint64_t data = memory_word(memory, address + layout->nmethod_immutable_data);
        blob->scopes = data + field_value(memory, address, layout->nmethod_scopes_offset);
        blob->positions = (Range){ data + field_value(memory, address, layout->nmethod_positions), blob->scopes };
        blob->metadata = memory_word(memory, address + layout->blob_mutable_data) +
                         field_value(memory, address, layout->blob_relocation_size);
    } else {
        blob->scopes = read_address(blobs, address, layout->nmethod_scopes_begin, layout->nmethod_scopes_offset);
        blob->positions = (Range){ read_address(blobs, address, ABSENT, layout->nmethod_positions),
                                   read_address(blobs, address, ABSENT, layout->nmethod_dependencies) };
        blob->metadata = read_address(blobs, address, ABSENT, layout->nmethod_metadata);
    }
}

static void read_method_fields(const Blobs *blobs, Blob *blob)
{
    const Layout *layout = blobs->layout;
    uint64_t address = blob->range.begin;
    blob->compile_id = (int32_t)field_value(blobs->memory, address, layout->nmethod_compile_id);
    blob->method = memory_word(blobs->memory, address + layout->nmethod_method);
    blob->call_stubs = UINT64_MAX;
    if (blob->kind != BLOB_METHOD)
        return;
    if (present(layout->nmethod_stubs.offset))
        blob->call_stubs = read_address(blobs, address, ABSENT, layout->nmethod_stubs);
    blob->original_pc_offset = field_value(blobs->memory, address, layout->nmethod_original_pc);
    blob->deopt_handlers[0] = read_address(blobs, address, layout->nmethod_deopt_begin, layout->nmethod_deopt_offset);
    blob->deopt_handlers[1] =
        read_address(blobs, address, layout->nmethod_deopt_mh_begin, layout->nmethod_deopt_mh_offset);
    if (layout_has_scopes(layout))
        read_debug_sections(blobs, blob);
}

/* JDK 21 does not export the field, which is the last of the header. */
static uint64_t read_saved_anchor(const Blobs *blobs, uint64_t address)
{
    const Layout *layout = blobs->layout;
    if (present(layout->upcall_frame_data.offset))
        return field_value(blobs->memory, address, layout->upcall_frame_data);
    uint64_t header_end = address + field_value(blobs->memory, address, layout->blob_header_size);
    return (uint64_t)memory_int(blobs->memory, header_end - sizeof(uint64_t));
}

/* Makes room for a new blob. While an old one is so recent that a sample may mean either, the place is
 * contested. Fails if nothing could tell the two apart. */
static bool clear_range(Blobs *blobs, Range range, uint32_t *contested_until)
{
    for (Blob *old; (old = g_tree_lookup(blobs->by_address, &range));) {
        bool recent = memory_epoch(blobs->memory) - old->epoch <= RECENT_EPOCHS;
        if (recent && old->range.begin == range.begin && old->range.end == range.end)
            return false;
        *contested_until = MAX(*contested_until, old->epoch + RECENT_EPOCHS);
        remove_from_tree(blobs, old);
        g_ptr_array_add(blobs->replaced, old);
    }
    return true;
}

/* Whether code that has since been replaced was running at that address a moment ago. */
static bool was_in_replaced(const Blobs *blobs, uint64_t pc)
{
    for (guint i = 0; i < blobs->replaced->len; i++) {
        const Blob *old = blobs->replaced->pdata[i];
        if (memory_epoch(blobs->memory) - old->epoch <= RECENT_EPOCHS &&
            g_hash_table_contains(old->sites, GSIZE_TO_POINTER(pc)))
            return true;
    }
    return false;
}

static Blob *read_blob(Blobs *blobs, uint64_t address, uint64_t pc)
{
    Memory *memory = blobs->memory;
    const Layout *layout = blobs->layout;
    g_autofree char *name = read_name(blobs, address);
    uint64_t bytes = field_value(memory, address, layout->blob_size);
    Range range = { address, address + bytes };
    uint32_t contested_until = 0;
    if (!name || bytes > LARGEST_BLOB || !range_holds(range, pc) || !clear_range(blobs, range, &contested_until))
        return NULL;

    Blob *blob = g_new0(Blob, 1);
    blob->range = range;
    blob->found_at = clock_now();
    blob->contested_until = contested_until;
    blob->code = (Range){ read_address(blobs, address, layout->blob_code_begin, layout->blob_code_offset), range.end };
    blob->kind = kind_by_name(name);
    blob->name = text_from_java(name, strlen(name));
    blob->identity = read_identity(blobs, blob);
    uint64_t frame_words = field_value(memory, address, layout->blob_frame_size);
    blob->frame_bytes = frame_words < LARGEST_FRAME_WORDS ? frame_words * sizeof(uint64_t) : 0;
    int64_t complete = (int64_t)field_value(memory, address, layout->blob_frame_complete);
    blob->frame_complete = blob->code.begin + (uint64_t)MAX(complete, 0);
    blob->sites = g_hash_table_new_full(NULL, NULL, NULL, site_destroy);
    if (blob_is_java(blob))
        read_method_fields(blobs, blob);
    if (blob->kind == BLOB_UPCALL)
        blob->saved_anchor = read_saved_anchor(blobs, address);
    g_tree_insert(blobs->by_address, &blob->range, blob);
    blobs->entries += BLOB_ENTRIES;
    return blob;
}

static bool is_unchanged(const Blobs *blobs, const Blob *blob)
{
    return blob->epoch == memory_epoch(blobs->memory) ||
           (code_heaps_blob_is_used(blobs->heaps, blob->range.begin) && read_identity(blobs, blob) == blob->identity) ||
           memory_is_gone(blobs->memory);
}

bool blobs_is_contested(const Blobs *blobs, const Blob *blob)
{
    return memory_epoch(blobs->memory) <= blob->contested_until;
}

Blob *blobs_find(Blobs *blobs, uint64_t pc)
{
    if (!code_heaps_hold(blobs->heaps, pc))
        return NULL;
    Blob *blob = look_up(blobs, pc)->blob;
    if (!blob || !is_unchanged(blobs, blob)) {
        uint64_t address = code_heaps_find_blob(blobs->heaps, pc);
        /* What is known of freed code is of no use: other code may have come and gone there since it was seen. */
        blob = address ? read_blob(blobs, address, pc) : NULL;
    }
    if (!blob || (blobs_is_contested(blobs, blob) && was_in_replaced(blobs, pc)))
        return NULL;
    blob->epoch = memory_epoch(blobs->memory);
    return range_holds(blob->code, pc) ? blob : NULL;
}

typedef struct {
    const Blobs *blobs;
    uint64_t method_name; /* the one string that all compiled methods point at */
    int32_t newest;
} IdSearch;

static void note_compile_id(uint64_t address, void *context)
{
    IdSearch *search = context;
    const Blobs *blobs = search->blobs;
    uint64_t name_address = memory_word(blobs->memory, address + blobs->layout->blob_name);
    if (!search->method_name) {
        g_autofree char *name = read_name(blobs, address);
        search->method_name = name && kind_by_name(name) == BLOB_METHOD ? name_address : 0;
    }
    if (name_address && name_address == search->method_name)
        search->newest =
            MAX(search->newest, (int32_t)field_value(blobs->memory, address, blobs->layout->nmethod_compile_id));
}

int32_t blobs_newest_compile_id(Blobs *blobs)
{
    IdSearch search = { .blobs = blobs };
    code_heaps_for_each_blob(blobs->heaps, note_compile_id, &search);
    return search.newest;
}
