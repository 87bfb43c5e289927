#include "hotspot/sites.h"

#include "base/clock.h"
#include "hotspot/stream.h"

#include <string.h>

enum { INLINING_LIMIT = 128, POSITION_LIMIT = 1 << 22 };

typedef struct {
    Method *method;
    int64_t bytecode_index;
    bool holds_monitor;
} Scope;

typedef struct {
    uint32_t depth;
    Scope scopes[INLINING_LIMIT]; /* innermost first */
} ScopeChain;

static uint64_t position_field(const Hotspot *vm, const Blob *blob, uint64_t index, IntegerField field)
{
    return field_value(blobs_memory_of(vm->blobs, blob), blob->positions.begin + index * vm->layout.position_bytes,
                       field);
}

static int64_t position_offset(const Hotspot *vm, const Blob *blob, uint64_t index)
{
    return (int64_t)position_field(vm, blob, index, vm->layout.position_pc);
}

/* A position describes the instructions that end at it. */
static uint64_t first_position_from(const Hotspot *vm, const Blob *blob, uint64_t count, int64_t offset)
{
    uint64_t low = 0;
    while (low < count) {
        uint64_t middle = low + (count - low) / 2;
        if (position_offset(vm, blob, middle) < offset)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

/* A scope goes on with where its locals, its operands and its monitors are listed. */
static bool lists_monitors(Stream stream)
{
    stream_unsigned(&stream);
    stream_unsigned(&stream);
    return stream_unsigned(&stream) != 0 && !stream.failed;
}

/* Leaves the chain empty if the position has no scope, as the two that frame the list do not. */
static bool read_chain(Hotspot *vm, const Blob *blob, uint64_t index, ScopeChain *chain)
{
    Memory *memory = blobs_memory_of(vm->blobs, blob);
    chain->depth = 0;
    uint64_t offset = position_field(vm, blob, index, vm->layout.position_scope);
    while (offset != 0) {
        Stream stream = stream_at(memory, &vm->layout, blob->scopes + offset);
        offset = stream_unsigned(&stream);
        uint64_t method_slot = blob->metadata + ((uint64_t)stream_unsigned(&stream) - 1) * sizeof(uint64_t);
        /* -1 is a method's entry, and so its first line. In a caller, it means that C2 has lost the place. */
        int64_t bytecode_index = (int64_t)stream_unsigned(&stream) - 1;
        Method *method = methods_find_compiled(vm->methods, memory_word(memory, method_slot));
        bool holds_monitor = layout_pins_by_monitors(&vm->layout) && lists_monitors(stream);
        if (stream.failed || !method || chain->depth == INLINING_LIMIT)
            return false;
        chain->scopes[chain->depth] =
            (Scope){ method, chain->depth == 0 ? MAX(bytecode_index, 0) : bytecode_index, holds_monitor };
        chain->depth++;
    }
    return true;
}

/* Between two safepoints of older code, only the frames that both have are sure to be there. */
static void keep_common_callers(ScopeChain *chain, const ScopeChain *other)
{
    uint32_t common = 0;
    bool same_call = true;
    while (same_call && common < MIN(chain->depth, other->depth)) {
        Scope *own = &chain->scopes[chain->depth - 1 - common];
        const Scope *theirs = &other->scopes[other->depth - 1 - common];
        if (own->method != theirs->method)
            break;
        same_call = own->bytecode_index == theirs->bytecode_index;
        own->bytecode_index = same_call ? own->bytecode_index : NO_BYTECODE;
        common++;
    }
    memmove(chain->scopes, chain->scopes + chain->depth - common, common * sizeof(Scope));
    chain->depth = common;
}

static bool find_scopes(Hotspot *vm, const Blob *blob, uint64_t pc, ScopeChain *chain, bool *exact)
{
    uint64_t count = MIN((blob->positions.end - blob->positions.begin) / vm->layout.position_bytes, POSITION_LIMIT);
    int64_t offset = (int64_t)(pc - blob->code.begin);
    /* Where these lie together, the metadata comes first and the positions last. */
    Range tables = { MIN(blob->scopes, blob->positions.begin), blob->positions.end };
    tables.begin =
        blob->metadata < tables.begin && range_holds(blob->range, blob->metadata) ? blob->metadata : tables.begin;
    memory_preload(blobs_memory_of(vm->blobs, blob), tables);
    uint64_t index = first_position_from(vm, blob, count, offset);
    if (index == count || pc < blob->frame_complete)
        return true;
    /* Of a JVM that has gone only some blocks are cached, and the others read as zeros. */
    if (memory_is_gone(vm->memory) && (index == 0 || position_offset(vm, blob, index - 1) == 0))
        return false;
    *exact = position_offset(vm, blob, index) == offset;
    if (!read_chain(vm, blob, index, chain))
        return false;
    if (*exact || !hotspot_is_older_code(vm, blob))
        return true;
    ScopeChain before;
    before.depth = 0;
    if (index > 0 && !read_chain(vm, blob, index - 1, &before))
        return false;
    keep_common_callers(chain, &before);
    return true;
}

/* After unloading, other code may be in the sample's place, and dead code points at the methods of other classes.
 * Ask once the methods have been read. */
static bool may_be_other_code(Hotspot *vm, const Blob *blob)
{
    return unloading_came_between(&vm->unloading, clock_now()) &&
           (blob->found_at > vm->unloading.sample_time || !blobs_is_alive(vm->blobs, blob));
}

Site *site_at(Hotspot *vm, Blob *blob, uint64_t pc)
{
    Site *site = blobs_known_site(vm->blobs, blob, pc);
    if (site)
        return site;
    ScopeChain chain;
    chain.depth = 0;
    bool has_scopes = blob->kind == BLOB_METHOD && layout_has_scopes(&vm->layout), exact = !has_scopes;
    if (has_scopes &&
        (!find_scopes(vm, blob, pc, &chain, &exact) || (chain.depth == 0 && memory_is_gone(vm->memory)))) {
        if (!memory_is_gone(vm->memory))
            return NULL;
        chain.depth = 0; /* a running method is still known, though not what it has inlined */
        exact = false;
    }
    /* An address of the code that was here before is unlikely to be one that the compiler has recorded. */
    if (!exact && blobs_may_mean_replaced(vm->blobs, blob, pc))
        return NULL;
    if (chain.depth == 0)
        chain.scopes[chain.depth++] = (Scope){ methods_find_compiled(vm->methods, blob->method), NO_BYTECODE };
    if (!chain.scopes[0].method || may_be_other_code(vm, blob))
        return NULL;

    site = g_malloc0(sizeof *site + chain.depth * sizeof(Frame *));
    site->exact = exact;
    site->depth = chain.depth;
    for (uint32_t i = 0; i < chain.depth; i++)
        site->frames[i] = frame_hold(method_frame(chain.scopes[i].method, chain.scopes[i].bytecode_index,
                                                  i + 1 < chain.depth ? FRAME_INLINED : FRAME_COMPILED));
    for (uint32_t i = chain.depth; i-- > 0;)
        site->locking_depth = chain.scopes[i].holds_monitor ? (uint8_t)(i + 1) : site->locking_depth;
    blobs_keep_site(vm->blobs, blob, pc, site);
    return site;
}
