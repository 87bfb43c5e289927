#include "unwind/symbols.h"

#include "base/descriptor.h"
#include "base/text.h"

#include <gelf.h>
#include <string.h>
#include <unistd.h>

enum {
    SYMBOL_LIMIT = 1 << 20,
    NAME_LIMIT = 1024,
    DYNAMIC_ENTRY_LIMIT = 256,
    SYMBOLS_A_READ = 256,
    SIZELESS_REACH = 512
};

// NOLINTNEXTLINE(bugprone-reserved-identifier): the C++ ABI's name
char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

typedef struct {
    uint32_t offset, size, name; /* offset is from the module's code */
} Function;

struct Symbols {
    Memory *memory;
    const Module *module;
    int fd;         /* -1 if the tables are in memory */
    uint64_t names; /* a file offset or an address */
    GArray *functions;
    GHashTable *frames; /* by a function's position plus one; 0 is the module itself */
    char *file;
};

static bool read_tables(const Symbols *symbols, uint64_t place, void *to, size_t bytes)
{
    if (symbols->fd >= 0)
        return pread(symbols->fd, to, bytes, (off_t)place) == (ssize_t)bytes;
    return memory_read(symbols->memory, place, to, bytes);
}

static void read_functions(Symbols *symbols, uint64_t table, uint64_t table_bytes)
{
    Range code = symbols->module->code;
    uint64_t count = MIN(table_bytes / sizeof(Elf64_Sym), SYMBOL_LIMIT);
    Elf64_Sym entries[SYMBOLS_A_READ];
    for (uint64_t done = 0; done < count; done += SYMBOLS_A_READ) {
        size_t piece = MIN(count - done, SYMBOLS_A_READ);
        if (!read_tables(symbols, table + done * sizeof *entries, entries, piece * sizeof *entries))
            return;
        for (const Elf64_Sym *entry = entries; entry < entries + piece; entry++) {
            uint64_t address = symbols->module->bias + entry->st_value;
            Function function = { (uint32_t)(address - code.begin), (uint32_t)entry->st_size, entry->st_name };
            if (ELF64_ST_TYPE(entry->st_info) == STT_FUNC && range_holds(code, address))
                g_array_append_val(symbols->functions, function);
        }
    }
}

static bool is_loaded_file(int fd, const Module *module)
{
    uint8_t head[MODULE_HEAD_BYTES];
    return pread(fd, head, sizeof head, 0) == sizeof head && text_hash(0, head, sizeof head) == module->head_hash;
}

static bool find_symbol_table(int fd, GElf_Shdr *table, GElf_Shdr *names)
{
    static gsize library_started;
    if (g_once_init_enter(&library_started))
        g_once_init_leave(&library_started, elf_version(EV_CURRENT) + 1U);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    bool found = false;
    for (Elf_Scn *section = NULL; elf && !found && (section = elf_nextscn(elf, section));)
        found = gelf_getshdr(section, table) && table->sh_type == SHT_SYMTAB &&
                gelf_getshdr(elf_getscn(elf, table->sh_link), names);
    elf_end(elf);
    return found;
}

static bool read_from_file(Symbols *symbols, int root_fd)
{
    auto_fd fd = descriptor_open_regular_in_root(root_fd, symbols->module->path);
    GElf_Shdr table, names;
    if (fd < 0 || !is_loaded_file(fd, symbols->module) || !find_symbol_table(fd, &table, &names))
        return false;
    symbols->fd = descriptor_steal(&fd);
    symbols->names = names.sh_offset;
    read_functions(symbols, table.sh_offset, table.sh_size);
    return true;
}

/* glibc relocates the dynamic section in place; musl and the kernel do not. */
static uint64_t dynamic_address(const Symbols *symbols, int64_t tag)
{
    const Module *module = symbols->module;
    Elf64_Dyn entry;
    for (uint64_t i = 0; i < DYNAMIC_ENTRY_LIMIT; i++) {
        if (!memory_read(symbols->memory, module->dynamic + i * sizeof entry, &entry, sizeof entry) ||
            entry.d_tag == DT_NULL)
            break;
        if (entry.d_tag == tag)
            return entry.d_un.d_ptr + (entry.d_un.d_ptr < module->base ? module->bias : 0);
    }
    return 0;
}

/* Nothing gives the table's length, but another table follows it. */
static void read_from_memory(Symbols *symbols)
{
    static const int64_t neighbours[] = { DT_STRTAB, DT_VERSYM, DT_VERDEF, DT_VERNEED, DT_GNU_HASH, DT_HASH, DT_RELA };
    uint64_t table = dynamic_address(symbols, DT_SYMTAB), end = UINT64_MAX;
    for (size_t i = 0; i < G_N_ELEMENTS(neighbours); i++) {
        uint64_t neighbour = dynamic_address(symbols, neighbours[i]);
        end = neighbour > table ? MIN(end, neighbour) : end;
    }
    symbols->names = dynamic_address(symbols, DT_STRTAB);
    if (table && end != UINT64_MAX)
        read_functions(symbols, table, end - table);
}

static int compare_functions(const void *left, const void *right)
{
    const Function *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* The agent's copies have random names, and a deleted file has a remark after its name. */
static char *file_name(const char *path)
{
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path + (*path == '[');
    if (strstr(name, "libsidelight"))
        return g_strdup("libsidelight.so");
    size_t length = strlen(name) - (g_str_has_suffix(name, " (deleted)") ? strlen(" (deleted)") : 0);
    return text_from_java(name, length - (*path == '[' && length > 0));
}

Symbols *symbols_create(Memory *memory, const Module *module, int root_fd)
{
    Symbols *symbols = g_new0(Symbols, 1);
    *symbols = (Symbols){ .memory = memory, .module = module, .fd = -1, .file = file_name(module->path) };
    symbols->functions = g_array_new(FALSE, FALSE, sizeof(Function));
    symbols->frames = g_hash_table_new_full(NULL, NULL, NULL, frame_release_element);
    if (!read_from_file(symbols, root_fd))
        read_from_memory(symbols);
    g_array_sort(symbols->functions, compare_functions);
    return symbols;
}

void symbols_destroy(Symbols *symbols)
{
    if (!symbols)
        return;
    descriptor_close(&symbols->fd);
    g_array_unref(symbols->functions);
    g_hash_table_unref(symbols->frames);
    g_free(symbols->file);
    g_free(symbols);
}

static void cut_parameters(char *name)
{
    char *at = strrchr(name, ')');
    for (int open = 0; at && at > name; at--) {
        open += (*at == ')') - (*at == '(');
        if (open == 0) {
            *at = '\0';
            return;
        }
    }
}

char *symbol_display_name(const char *symbol)
{
    g_autofree char *plain = g_strndup(symbol, *symbol ? 1 + strcspn(symbol + 1, ".@") : 0);
    g_autofree char *demangled = g_str_has_prefix(plain, "_Z") ? __cxa_demangle(plain, NULL, NULL, &(int){ 0 }) : NULL;
    if (demangled)
        cut_parameters(demangled);
    const char *name = demangled ? demangled : plain;
    return text_from_java(name, strnlen(name, NAME_LIMIT));
}

static char *read_name(const Symbols *symbols, const Function *function)
{
    if (symbols->fd < 0)
        return memory_string(symbols->memory, symbols->names + function->name, NAME_LIMIT);
    char name[NAME_LIMIT];
    ssize_t bytes = pread(symbols->fd, name, sizeof name, (off_t)(symbols->names + function->name));
    return bytes > 0 ? g_strndup(name, (size_t)bytes) : NULL;
}

/* The position, plus one, of the function that holds pc, or 0. */
static guint find_function(const Symbols *symbols, uint64_t pc)
{
    const Function *functions = (const Function *)(void *)symbols->functions->data;
    uint64_t offset = pc - symbols->module->code.begin;
    guint low = 0, high = symbols->functions->len;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (functions[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    /* Functions that were written in assembly may have no size, and then reach to the next. */
    const Function *found = low > 0 ? &functions[low - 1] : NULL;
    return found && offset - found->offset < (found->size ? found->size : SIZELESS_REACH) ? low : 0;
}

Frame *symbols_frame(Symbols *symbols, uint64_t pc)
{
    guint position = find_function(symbols, pc);
    Frame *frame = g_hash_table_lookup(symbols->frames, GUINT_TO_POINTER(position));
    if (frame)
        return frame;
    g_autofree char *symbol =
        position ? read_name(symbols, &g_array_index(symbols->functions, Function, position - 1)) : NULL;
    bool named = symbol && *symbol;
    g_autofree char *name = named ? symbol_display_name(symbol) : g_strdup_printf("[%s]", symbols->file);
    frame = frame_intern(name, symbols->file, 0, named && g_str_has_prefix(symbol, "_Z") ? FRAME_CPP : FRAME_NATIVE);
    g_hash_table_insert(symbols->frames, GUINT_TO_POINTER(position), frame);
    return frame;
}
