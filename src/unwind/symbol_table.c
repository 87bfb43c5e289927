#include "unwind/symbol_table.h"

#include "unwind/symbol_names.h"

#include <elf.h>
#include <string.h>
#include <unistd.h>

enum { SYMBOL_LIMIT = 1 << 20, SYMBOLS_A_READ = 256, SIZELESS_REACH = 512, ALIAS_LIMIT = 16 };

struct SymbolTable {
    const Module *module;
    Memory *memory; /* NULL if the table is in the file */
    SymbolFile file;
    uint64_t names; /* a file offset or an address */
    GArray *functions;
};

static bool read_entries(const SymbolTable *table, uint64_t place, void *to, size_t bytes)
{
    return table->memory ? memory_read(table->memory, place, to, bytes)
                         : pread(table->file.fd, to, bytes, (off_t)place) == (ssize_t)bytes;
}

static int compare_functions(const void *left, const void *right)
{
    const Function *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

static SymbolTable *create(SymbolTable table, uint64_t place, uint64_t bytes)
{
    table.functions = g_array_new(FALSE, FALSE, sizeof(Function));
    Range code = table.module->code;
    uint64_t count = MIN(bytes / sizeof(Elf64_Sym), SYMBOL_LIMIT);
    Elf64_Sym entries[SYMBOLS_A_READ];
    for (uint64_t done = 0; done < count; done += SYMBOLS_A_READ) {
        size_t piece = MIN(count - done, SYMBOLS_A_READ);
        if (!read_entries(&table, place + done * sizeof *entries, entries, piece * sizeof *entries))
            break;
        for (const Elf64_Sym *entry = entries; entry < entries + piece; entry++) {
            uint64_t address = table.module->bias + entry->st_value;
            Function function = { (uint32_t)(address - code.begin), (uint32_t)entry->st_size, entry->st_name };
            if (ELF64_ST_TYPE(entry->st_info) == STT_FUNC && range_holds(code, address))
                g_array_append_val(table.functions, function);
        }
    }
    g_array_sort(table.functions, compare_functions);
    return g_memdup2(&table, sizeof table);
}

SymbolTable *symbol_table_of_file(const Module *module, SymbolFile file)
{
    return create((SymbolTable){ module, NULL, file, file.elf.names.offset }, file.elf.symbols.offset,
                  file.elf.symbols.bytes);
}

/* Nothing gives the table's length, but another table follows it. */
SymbolTable *symbol_table_of_exports(const Module *module, Memory *memory)
{
    static const int64_t neighbours[] = { DT_STRTAB, DT_VERSYM, DT_VERDEF, DT_VERNEED, DT_GNU_HASH, DT_HASH, DT_RELA };
    uint64_t begin = module_table_address(module, memory, DT_SYMTAB), end = UINT64_MAX;
    for (size_t i = 0; i < G_N_ELEMENTS(neighbours); i++) {
        uint64_t neighbour = module_table_address(module, memory, neighbours[i]);
        end = neighbour > begin ? MIN(end, neighbour) : end;
    }
    return create((SymbolTable){ module, memory, { .fd = -1 }, module_table_address(module, memory, DT_STRTAB) }, begin,
                  begin && end != UINT64_MAX ? end - begin : 0);
}

void symbol_table_destroy(SymbolTable *table)
{
    if (!table)
        return;
    symbol_file_close(&table->file);
    g_array_unref(table->functions);
    g_free(table);
}

const Function *symbol_table_find(const SymbolTable *table, uint64_t pc)
{
    const Function *functions = (const Function *)(void *)table->functions->data;
    uint64_t offset = pc - table->module->code.begin;
    guint low = 0, high = table->functions->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (functions[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    const Function *found = low > 0 ? &functions[low - 1] : NULL;
    return found && offset - found->offset < (found->size ? found->size : SIZELESS_REACH) ? found : NULL;
}

char *symbol_table_name(const SymbolTable *table, const Function *function)
{
    if (table->memory)
        return memory_string(table->memory, table->names + function->name, SYMBOL_BYTES_LIMIT);
    char name[SYMBOL_BYTES_LIMIT];
    ssize_t bytes = pread(table->file.fd, name, sizeof name, (off_t)(table->names + function->name));
    return bytes > 0 ? g_strndup(name, strnlen(name, (size_t)bytes)) : NULL;
}

/* What symbol_table_find() returns is the last at its address. */
char *symbol_table_shortest_alias(const SymbolTable *table, const Function *function)
{
    ptrdiff_t before = MIN(function - (const Function *)(void *)table->functions->data, ALIAS_LIMIT);
    char *shortest = symbol_table_name(table, function);
    for (ptrdiff_t i = 1; shortest && i <= before && function[-i].offset == function->offset; i++) {
        g_autofree char *alias = symbol_table_name(table, function - i);
        if (alias && *alias && strlen(alias) < strlen(shortest)) {
            g_free(shortest);
            shortest = g_steal_pointer(&alias);
        }
    }
    return shortest;
}
