/* symbol_table.h: the functions in one table of a module's symbols, by address. Names are read on use.
 * Ownership: it owns its file, and borrows the memory and the module.
 * Threads: the JVM's.
 * Memory: 12 bytes for each of at most 2^20 functions. */
#pragma once
#include "unwind/symbol_files.h"

typedef struct {
    uint32_t offset, size, name; /* offset is from the module's code; a function in assembly may have no size */
} Function;

typedef struct SymbolTable SymbolTable;

SymbolTable *symbol_table_of_file(const Module *module, SymbolFile file); /* takes the file, which may be none */
SymbolTable *symbol_table_of_exports(const Module *module, Memory *memory);
void symbol_table_destroy(SymbolTable *table); /* accepts NULL */
/* The function that holds pc, or NULL. It lives as long as the table. */
const Function *symbol_table_find(const SymbolTable *table, uint64_t pc);
/* The caller frees these. NULL if they cannot be read. */
char *symbol_table_name(const SymbolTable *table, const Function *function);
char *symbol_table_shortest_alias(const SymbolTable *table, const Function *function);
