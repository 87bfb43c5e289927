#include "hotspot/blobs.h"

#include "base/clock.h"
#include "base/text.h"

#include <string.h>

/* A site counts as one entry, and a blob as this many. */
enum {
    ENTRY_LIMIT = 131072,
    BLOB_ENTRIES = 4,
    RECENT_EPOCHS = 2,
    RECENT_SITES = 1024,
    CACHED_BLOCKS = 512,
    HEADER_BYTES = 1024,
    ENTRY_BYTES = 80,
    NAME_LIMIT = 100,
    LARGEST_BLOB = 1 << 28,
    LARGEST_FRAME_WORDS = 1 << 20
};

#define METHOD_NAME "nmethod"

struct Blobs {
    const CodeHeaps *heaps;
    Memory *memory, *contents;
    const Layout *layout;
    GTree *by_address;
    GHashTable *sites; /* of the blobs in that tree, by pc */
    /* In front of that, which takes several cache misses for each frame. */
    Site *recent_sites[RECENT_SITES];
    GPtrArray *replaced;
    size_t entries;
    uint32_t last_serial, trust;
    uint64_t method_name; /* the one string that all compiled methods point at */
};

static size_t bitmap_bytes(const Blob *blob)
{
    return (blob_body(blob).end - blob->code.begin) / CHAR_BIT + 1;
}

static void destroy_blob(Blobs *blobs, Blob *blob)
{
    for (Site *site; (site = blob->sites); blobs->entries--) {
        blob->sites = site->next;
        for (uint32_t i = 0; i < site->depth; i++)
            frame_release(site->frames[i]);
        g_free(site);
    }
    blobs->entries -= BLOB_ENTRIES + (blob->at_frame ? bitmap_bytes(blob) / ENTRY_BYTES : 0);
    g_free(blob->at_frame);
    if (blob->kind != BLOB_METHOD)
        g_free((char *)(uintptr_t)blob->name);
    g_free(blob);
}

static Site **recent_site(Blobs *blobs, uint64_t pc)
{
    return &blobs->recent_sites[hash_mix(pc, 0) % RECENT_SITES];
}

static void remove_from_tree(Blobs *blobs, Blob *blob)
{
    g_tree_remove(blobs->by_address, &blob->range);
    for (const Site *site = blob->sites; site; site = site->next) {
        g_hash_table_remove(blobs->sites, GSIZE_TO_POINTER(site->pc));
        *recent_site(blobs, site->pc) = NULL;
    }
    blob->replaced = true;
}

static Site *look_up(Blobs *blobs, uint64_t pc)
{
    Site **recent = recent_site(blobs, pc);
    if (!*recent || (*recent)->pc != pc)
        *recent = g_hash_table_lookup(blobs->sites, GSIZE_TO_POINTER(pc));
    return *recent;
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
    *blobs = (Blobs){ .heaps = heaps,
                      .memory = heaps->memory,
                      .contents = memory_create_view(heaps->memory, CACHED_BLOCKS),
                      .layout = heaps->layout,
                      .by_address = g_tree_new_with_data(range_compare, NULL),
                      .sites = g_hash_table_new(NULL, NULL),
                      .replaced = g_ptr_array_new() };
    return blobs;
}

void blobs_destroy(Blobs *blobs)
{
    if (!blobs)
        return;
    forget_older(blobs, UINT32_MAX);
    g_tree_unref(blobs->by_address);
    g_hash_table_unref(blobs->sites);
    memory_destroy(blobs->contents);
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

void blobs_distrust(Blobs *blobs)
{
    blobs->trust++;
}

/* The JVM patches the targets of calls in a compiled method, but nothing that is read through here. */
Memory *blobs_memory_of(Blobs *blobs, const Blob *blob)
{
    memory_set_epoch(blobs->contents, blob->serial);
    return blob_is_java(blob) ? blobs->contents : blobs->memory;
}

Site *blobs_known_site(Blobs *blobs, const Blob *blob, uint64_t pc)
{
    Site *site = look_up(blobs, pc);
    return site && site->blob == blob ? site : NULL;
}

void blobs_keep_site(Blobs *blobs, Blob *blob, uint64_t pc, Site *site)
{
    site->pc = pc;
    site->blob = blob;
    site->next = blob->sites;
    blob->sites = site;
    blobs->entries++;
    if (!blob->replaced && range_holds(blob->range, pc))
        g_hash_table_insert(blobs->sites, GSIZE_TO_POINTER(pc), site);
}

void blobs_note_at_frame(Blobs *blobs, Blob *blob, uint64_t pc)
{
    if (!range_holds(blob_body(blob), pc) || !range_holds(blob->range, blob->code.begin))
        return;
    if (!blob->at_frame) {
        blob->at_frame = g_malloc0(bitmap_bytes(blob));
        blobs->entries += bitmap_bytes(blob) / ENTRY_BYTES;
    }
    uint64_t offset = pc - blob->code.begin;
    blob->at_frame[offset / CHAR_BIT] |= (uint8_t)(1U << offset % CHAR_BIT);
}

static char *read_name(Blobs *blobs, uint64_t address)
{
    uint64_t text = memory_word(blobs->memory, address + blobs->layout->blob_name);
    char *name =
        text && text == blobs->method_name ? g_strdup(METHOD_NAME) : memory_string(blobs->memory, text, NAME_LIMIT);
    if (g_strcmp0(name, METHOD_NAME) == 0)
        blobs->method_name = text;
    return name;
}

static BlobKind kind_by_name(const char *name)
{
    if (strcmp(name, METHOD_NAME) == 0)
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

/* Whether code that has been replaced was seen at that address, and has run in so many of the last batches. */
static bool was_in_replaced(const Blobs *blobs, uint64_t pc, uint32_t batches)
{
    for (guint i = 0; i < blobs->replaced->len; i++) {
        const Blob *old = blobs->replaced->pdata[i];
        if (memory_epoch(blobs->memory) - old->epoch > batches || !range_holds(old->range, pc))
            continue;
        for (const Site *site = old->sites; site; site = site->next)
            if (site->pc == pc)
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
    uint32_t contested_until = 0, replaced = blobs->replaced->len;
    if (!name || bytes > LARGEST_BLOB || !range_holds(range, pc) || !clear_range(blobs, range, &contested_until))
        return NULL;

    Blob *blob = g_new0(Blob, 1);
    blob->range = range;
    blob->found_at = clock_now();
    blob->contested_until = contested_until;
    blob->replaced_another_in = blobs->replaced->len > replaced ? memory_epoch(memory) : 0;
    blob->code = (Range){ read_address(blobs, address, layout->blob_code_begin, layout->blob_code_offset), range.end };
    blob->kind = kind_by_name(name);
    blob->name = blob->kind == BLOB_METHOD ? METHOD_NAME : text_from_java(name, strlen(name));
    blob->serial = ++blobs->last_serial;
    blob->identity = read_identity(blobs, blob);
    uint64_t frame_words = field_value(memory, address, layout->blob_frame_size);
    blob->frame_bytes = frame_words < LARGEST_FRAME_WORDS ? frame_words * sizeof(uint64_t) : 0;
    int64_t complete = (int64_t)field_value(memory, address, layout->blob_frame_complete);
    blob->frame_complete = blob->code.begin + (uint64_t)MAX(complete, 0);
    if (blob_is_java(blob))
        read_method_fields(blobs, blob);
    if (blob->kind == BLOB_UPCALL)
        blob->saved_anchor = read_saved_anchor(blobs, address);
    g_tree_insert(blobs->by_address, &blob->range, blob);
    blobs->entries += BLOB_ENTRIES;
    return blob;
}

typedef enum { CODE_ALIVE, CODE_DEAD, CODE_FREED } CodeState;

/* In a large application this is most of what a frame costs, so it is one read of no more than is needed. */
static CodeState read_state(const Blobs *blobs, const Blob *blob)
{
    const Layout *layout = blobs->layout;
    uint8_t block[HEADER_BYTES];
    uint64_t header = layout->block_bytes;
    IntegerField id = layout->nmethod_compile_id, name = { layout->blob_name, sizeof(uint64_t) },
                 method = { layout->nmethod_method, sizeof(uint64_t) };
    /* These come after the fields of all blobs. */
    size_t bytes = MIN(header + MAX(id.offset + id.bytes, method.offset + method.bytes), sizeof block);
    if (!memory_read_afresh(blobs->memory, blob->range.begin - header, block, bytes))
        return CODE_FREED;
    uint64_t identity =
        hash_mix(field_in_copy(block, bytes, header, name), field_in_copy(block, bytes, header, layout->blob_size));
    if (field_in_copy(block, bytes, 0, layout->block_used) != 1 ||
        hash_mix(identity, field_in_copy(block, bytes, header, id)) != blob->identity)
        return CODE_FREED;
    /* Where a sweeper frees code, it stays in place for a while after it has lost its method. */
    return field_in_copy(block, bytes, header, method) ? CODE_ALIVE : CODE_DEAD;
}

static bool is_unchanged(const Blobs *blobs, const Blob *blob)
{
    if (blob->checked == blobs->trust)
        return true;
    bool is_there = blob_is_java(blob) ? read_state(blobs, blob) != CODE_FREED
                                       : code_heaps_blob_is_used(blobs->heaps, blob->range.begin) &&
                                             read_identity(blobs, blob) == blob->identity;
    return is_there || memory_is_gone(blobs->memory);
}

bool blobs_is_alive(const Blobs *blobs, const Blob *blob)
{
    return read_state(blobs, blob) == CODE_ALIVE;
}

static bool is_contested(const Blobs *blobs, const Blob *blob)
{
    return memory_epoch(blobs->memory) <= blob->contested_until;
}

bool blobs_may_mean_replaced(const Blobs *blobs, const Blob *blob, uint64_t pc)
{
    return is_contested(blobs, blob) ||
           (blob->replaced_another_in == memory_epoch(blobs->memory) && was_in_replaced(blobs, pc, UINT32_MAX));
}

Blob *blobs_find(Blobs *blobs, uint64_t pc)
{
    if (!code_heaps_hold(blobs->heaps, pc))
        return NULL;
    const Site *site = look_up(blobs, pc);
    Blob *blob = site ? site->blob : g_tree_lookup(blobs->by_address, &(Range){ pc, pc + 1 });
    if (!blob || !is_unchanged(blobs, blob)) {
        uint64_t address = code_heaps_find_blob(blobs->heaps, pc);
        /* What is known of freed code is of no use: other code may have come and gone there since it was seen. */
        blob = address ? read_blob(blobs, address, pc) : NULL;
    }
    if (!blob || (is_contested(blobs, blob) && was_in_replaced(blobs, pc, RECENT_EPOCHS)))
        return NULL;
    blob->epoch = memory_epoch(blobs->memory);
    blob->checked = blobs->trust;
    return range_holds(blob->code, pc) ? blob : NULL;
}

typedef struct {
    Blobs *blobs;
    int32_t newest;
} IdSearch;

static void note_compile_id(uint64_t address, void *context)
{
    IdSearch *search = context;
    Blobs *blobs = search->blobs;
    uint64_t name_address = memory_word(blobs->memory, address + blobs->layout->blob_name);
    if (!blobs->method_name)
        g_free(read_name(blobs, address));
    if (name_address && name_address == blobs->method_name)
        search->newest =
            MAX(search->newest, (int32_t)field_value(blobs->memory, address, blobs->layout->nmethod_compile_id));
}

int32_t blobs_newest_compile_id(Blobs *blobs)
{
    IdSearch search = { .blobs = blobs };
    code_heaps_for_each_blob(blobs->heaps, note_compile_id, &search);
    return search.newest;
}
