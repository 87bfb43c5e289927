#include "unwind/symbols.h"

#include "unwind/symbol_names.h"
#include "unwind/symbol_table.h"

struct Symbols {
    const Module *module;
    int root_fd;
    SymbolTable *own, *debug;
    GHashTable *frames; /* by Function; NULL is the module itself */
};

Symbols *symbols_create(Memory *memory, const Module *module, int root_fd)
{
    Symbols symbols = { module, root_fd, .frames = g_hash_table_new_full(NULL, NULL, NULL, frame_release_element) };
    SymbolFile file = symbol_file_open_own(module, root_fd);
    if (file.elf.symbols.bytes > 0) {
        symbols.own = symbol_table_of_file(module, file);
    } else {
        symbol_file_close(&file);
        symbols.own = symbol_table_of_exports(module, memory);
    }
    return g_memdup2(&symbols, sizeof symbols);
}

void symbols_destroy(Symbols *symbols)
{
    if (!symbols)
        return;
    symbol_table_destroy(symbols->own);
    symbol_table_destroy(symbols->debug);
    g_hash_table_unref(symbols->frames);
    g_free(symbols);
}

/* A function that the module names itself keeps that name, so that it is the same with and without a debug file. */
static const Function *find_in_gap(Symbols *symbols, const Function *own, uint64_t pc)
{
    if (own && own->size)
        return NULL;
    if (!symbols->debug)
        symbols->debug =
            symbol_table_of_file(symbols->module, symbol_file_open_debug(symbols->module, symbols->root_fd));
    const Function *found = symbol_table_find(symbols->debug, pc);
    return found && (!own || found->offset > own->offset) ? found : NULL;
}

static Frame *make_frame(const Module *module, const char *symbol)
{
    bool named = symbol && *symbol;
    g_autofree char *name = named ? symbol_display_name(symbol) : g_strdup_printf("[%s]", module->name);
    return frame_intern_like((Frame){ name, module->name, "", module->build_id.hex,
                                      .kind = named && symbol_is_mangled(symbol) ? FRAME_CPP : FRAME_NATIVE });
}

Frame *symbols_frame(Symbols *symbols, uint64_t pc)
{
    const Function *own = symbol_table_find(symbols->own, pc), *in_gap = find_in_gap(symbols, own, pc);
    void *key = (void *)(uintptr_t)(in_gap ? in_gap : own);
    Frame *frame = g_hash_table_lookup(symbols->frames, key);
    if (frame)
        return frame;
    /* glibc's debug file has aliases for its own use, such as __GI___lll_lock_wait. */
    g_autofree char *symbol = in_gap ? symbol_table_shortest_alias(symbols->debug, in_gap)
                              : own  ? symbol_table_name(symbols->own, own)
                                     : NULL;
    frame = make_frame(symbols->module, symbol);
    g_hash_table_insert(symbols->frames, key, frame);
    return frame;
}
