#include "agent/native/imports.h"

#include "agent/core/state.h"
#include "agent/core/system.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __aarch64__
enum { CALL_ENTRY = R_AARCH64_JUMP_SLOT, ADDRESS_ENTRY = R_AARCH64_GLOB_DAT };
#else
enum { CALL_ENTRY = R_X86_64_JUMP_SLOT, ADDRESS_ENTRY = R_X86_64_GLOB_DAT };
#endif

/* The JVM's dlsym is hooked too, since a library's first call follows it. */
enum { DLSYM = HOOKED_FUNCTIONS, IMPORT_COUNT, PATH_LIMIT = 1024 };

#define NAME(name) #name,
static const char *const names[IMPORT_COUNT] = { MEMORY_FUNCTIONS(NAME) LOCK_FUNCTIONS(NAME) "dlsym" };

AnyFunction *real_functions[HOOKED_FUNCTIONS];
static void *(*real_dlsym)(void *handle, const char *name);
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* no function of the loader's is called under it */
static uintptr_t reals[IMPORT_COUNT], hooks_of[IMPORT_COUNT];
static _Atomic uint32_t wanted; /* a bit for each import */
static _Atomic uint64_t loads_seen;
static _Atomic uint64_t awaiting;          /* the bits of the libraries whose entries are yet to be bound */
static const char *(*glibc_version)(void); /* NULL under musl */

/* One library, as it is found again after a reference to it has been taken. */
typedef struct {
    uint32_t position;
    uintptr_t bias;
    char path[PATH_LIMIT];
    uintptr_t others[IMPORT_COUNT]; /* what its own dependencies give, if not the real function */
} Library;

typedef struct {
    const struct dl_phdr_info *info;
    const ElfW(Sym) * symbols;
    const char *strings;
    const ElfW(Rela) * relocations[2];
    size_t relocation_bytes[2];
    uintptr_t protected_begin, protected_end;
} Tables;

static bool holds(const struct dl_phdr_info *info, uintptr_t address)
{
    for (const ElfW(Phdr) *each = info->dlpi_phdr; each < info->dlpi_phdr + info->dlpi_phnum; each++)
        if (each->p_type == PT_LOAD && address - info->dlpi_addr - each->p_vaddr < each->p_memsz)
            return true;
    return false;
}

static void read_dynamic_section(Tables *tables, const ElfW(Dyn) * entry)
{
    for (uintptr_t bias = tables->info->dlpi_addr; entry->d_tag != DT_NULL; entry++) {
        /* glibc relocates these in place, and musl does not. */
        const void *address = (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < bias ? bias : 0));
        if (entry->d_tag == DT_SYMTAB)
            tables->symbols = address;
        else if (entry->d_tag == DT_STRTAB)
            tables->strings = address;
        else if (entry->d_tag == DT_JMPREL || entry->d_tag == DT_RELA)
            tables->relocations[entry->d_tag == DT_RELA] = address;
        else if (entry->d_tag == DT_PLTRELSZ || entry->d_tag == DT_RELASZ)
            tables->relocation_bytes[entry->d_tag == DT_RELASZ] = entry->d_un.d_val;
    }
}

static Tables read_tables(const struct dl_phdr_info *info)
{
    Tables tables = { info };
    uintptr_t page = (uintptr_t)getpagesize();
    for (const ElfW(Phdr) *each = info->dlpi_phdr; each < info->dlpi_phdr + info->dlpi_phnum; each++) {
        uintptr_t begin = info->dlpi_addr + each->p_vaddr;
        if (each->p_type == PT_DYNAMIC)
            read_dynamic_section(&tables, (const void *)begin);
        if (each->p_type == PT_GNU_RELRO) {
            tables.protected_begin = begin / page * page;
            tables.protected_end = (begin + each->p_memsz) / page * page;
        }
    }
    return tables;
}

typedef void EntryVisitor(const Tables *tables, int import, _Atomic uintptr_t *entry, void *context);

static void for_each_entry(const Tables *tables, EntryVisitor *visit, void *context)
{
    for (int list = 0; list < 2 && tables->symbols && tables->strings; list++) {
        for (size_t i = 0; tables->relocations[list] && i < tables->relocation_bytes[list] / sizeof(ElfW(Rela)); i++) {
            const ElfW(Rela) *relocation = &tables->relocations[list][i];
            if (ELF64_R_TYPE(relocation->r_info) != CALL_ENTRY && ELF64_R_TYPE(relocation->r_info) != ADDRESS_ENTRY)
                continue;
            const char *name = tables->strings + tables->symbols[ELF64_R_SYM(relocation->r_info)].st_name;
            for (int import = 0; import < IMPORT_COUNT; import++)
                if (reals[import] && *name == *names[import] && strcmp(name, names[import]) == 0)
                    visit(tables, import, (_Atomic uintptr_t *)(tables->info->dlpi_addr + relocation->r_offset),
                          context);
        }
    }
}

/* A page that another agent has made writable stays so. The kernel tells which it is, when it copies the entry onto
 * itself. */
static void write_entry(const Tables *tables, _Atomic uintptr_t *entry, uintptr_t value)
{
    uintptr_t address = (uintptr_t)entry, bytes = (uintptr_t)getpagesize();
    void *page = (void *)(address / bytes * bytes);
    bool is_protected = address >= tables->protected_begin && address < tables->protected_end &&
                        pread(agent.memory_fd, (void *)address, 1, (off_t)address) != 1;
    if (is_protected && mprotect(page, bytes, PROT_READ | PROT_WRITE) != 0)
        return;
    *entry = value;
    if (is_protected)
        mprotect(page, bytes, PROT_READ);
}

typedef struct {
    const Library *library;
    bool uses_ours, uses_another, is_the_jvm;
} Binding;

static bool is_ours(int import, uintptr_t value)
{
    return value == reals[import] || (value && value == hooks_of[import]);
}

static uint64_t bit_of(const Library *library)
{
    return UINT64_C(1) << spread_bits(library->bias, 6);
}

/* Until its first call, an entry leads to glibc's stub in the library itself. */
static bool is_unbound(const Tables *tables, const Library *library, int import, uintptr_t value)
{
    return glibc_version && value != reals[import] && value != library->others[import] && holds(tables->info, value);
}

static void note_binding(const Tables *tables, int import, _Atomic uintptr_t *entry, void *context)
{
    Binding *binding = context;
    binding->uses_ours |= import < FIRST_HOOKED_LOCK && is_ours(import, *entry);
    binding->uses_another |=
        import < FIRST_HOOKED_LOCK && !is_ours(import, *entry) && !is_unbound(tables, binding->library, import, *entry);
}

static void change_entry(const Tables *tables, int import, _Atomic uintptr_t *entry, void *context)
{
    const Binding *binding = context;
    uintptr_t value = *entry;
    if (!(wanted >> import & 1)) {
        if (value && value == hooks_of[import])
            write_entry(tables, entry, reals[import]);
        return;
    }
    if (value == hooks_of[import] || (import == DLSYM && !binding->is_the_jvm) ||
        (import < FIRST_HOOKED_LOCK && binding->uses_another))
        return;
    bool may_be_ours = is_unbound(tables, binding->library, import, value);
    /* Where an allocator is preloaded, only an entry that is bound shows which one the library gets. */
    bool is_sure = !binding->library->others[import] || (import < FIRST_HOOKED_LOCK && binding->uses_ours);
    if (value == reals[import] || (may_be_ours && is_sure))
        write_entry(tables, entry, hooks_of[import]);
    else if (may_be_ours)
        awaiting |= bit_of(binding->library);
}

static bool is_left_alone(const struct dl_phdr_info *info)
{
    bool has_a_real_function = false;
    for (int import = 0; import < HOOKED_FUNCTIONS; import++)
        has_a_real_function |= holds(info, reals[import]);
    /* An allocator would come back into the hooks. The C library calls its own for strdup and the like. */
    return holds(info, (uintptr_t)imports_switch) ||
           (has_a_real_function && !strstr(info->dlpi_name, "/libc.so") && !strstr(info->dlpi_name, "/libpthread.so"));
}

static int change_if_it_is(struct dl_phdr_info *info, size_t bytes, void *context)
{
    (void)bytes;
    const Library *library = context;
    if (info->dlpi_addr != library->bias || strcmp(info->dlpi_name, library->path) != 0)
        return 0;
    Tables tables = read_tables(info);
    Binding binding = { library, .is_the_jvm = holds(info, (uintptr_t)(*agent.vm)->GetEnv) };
    pthread_mutex_lock(&mutex);
    for_each_entry(&tables, note_binding, &binding);
    for_each_entry(&tables, change_entry, &binding);
    pthread_mutex_unlock(&mutex);
    return 1;
}

static int describe_if_reached(struct dl_phdr_info *info, size_t bytes, void *context)
{
    (void)bytes;
    Library *library = context;
    if (library->position-- > 0)
        return 0;
    library->bias = info->dlpi_addr;
    if (info->dlpi_name && strlen(info->dlpi_name) < sizeof library->path && !is_left_alone(info))
        memcpy(library->path, info->dlpi_name, strlen(info->dlpi_name) + 1);
    return 1;
}

/* The reference waits for the library to be loaded whole, and keeps it from being unloaded meanwhile. musl lists
 * only whole ones, never unloads, and gives no reference to one whose file has been deleted. */
static void change_library(Library *library)
{
    if (!glibc_version && *library->path) {
        dl_iterate_phdr(change_if_it_is, library);
        return;
    }
    void *handle = strchr(library->path, '/') ? dlopen(library->path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!handle)
        return;
    for (int import = 0; import < IMPORT_COUNT; import++) {
        uintptr_t own = (uintptr_t)dlsym(handle, names[import]);
        library->others[import] = own == reals[import] ? 0 : own;
    }
    dl_iterate_phdr(change_if_it_is, library);
    dlclose(handle);
}

static int count_loads(struct dl_phdr_info *info, size_t bytes, void *count)
{
    (void)bytes;
    *(uint64_t *)count = info->dlpi_adds + info->dlpi_subs;
    return 1;
}

static uint64_t loads_and_unloads(void)
{
    uint64_t count = 0;
    dl_iterate_phdr(count_loads, &count);
    return count;
}

static int count_library(struct dl_phdr_info *info, size_t bytes, void *count)
{
    (void)info, (void)bytes;
    ++*(uint32_t *)count;
    return 0;
}

static void change_libraries(uint64_t bits)
{
    uint32_t count = 0;
    awaiting &= ~bits;
    dl_iterate_phdr(count_library, &count);
    /* From the last, since a library that goes moves the later ones to the front. */
    while (count-- > 0) {
        Library library = { count };
        if (dl_iterate_phdr(describe_if_reached, &library) && bits & bit_of(&library))
            change_library(&library);
    }
    dlerror();
}

static void change_all_libraries(void)
{
    uint64_t loads = loads_and_unloads();
    change_libraries(UINT64_MAX);
    loads_seen = loads;
}

static bool has_new_libraries(void)
{
    return wanted && loads_and_unloads() != loads_seen;
}

__attribute__((noinline)) static void hook_new_libraries(void)
{
    if (!state_enter_sigsafe())
        return;
    if (has_new_libraries())
        change_all_libraries();
    state_leave_sigsafe();
}

/* With no locals here, the real one is jumped to, and so sees its true caller. */
static void *hooked_dlsym(void *handle, const char *name)
{
    hook_new_libraries();
    return real_dlsym(handle, name);
}

bool imports_catch_up(void)
{
    if (has_new_libraries())
        change_all_libraries();
    else if (wanted && awaiting)
        change_libraries(awaiting);
    return wanted != 0;
}

/* There, a try at a read-write lock can lose another thread's wake-up: glibc's bug 23844. */
static bool has_unsafe_tries(void)
{
    const char *version = glibc_version ? glibc_version() : "";
    return strcmp(version, "2.25") >= 0 && strcmp(version, "2.30") < 0;
}

static void find_real_functions(void)
{
    uintptr_t found[IMPORT_COUNT];
    for (int import = 0; import < IMPORT_COUNT; import++)
        found[import] = (uintptr_t)dlsym(RTLD_DEFAULT, names[import]);
    glibc_version = (const char *(*)(void))(uintptr_t)dlsym(RTLD_DEFAULT, "gnu_get_libc_version");
    if (has_unsafe_tries())
        found[HOOKED_pthread_rwlock_rdlock] = found[HOOKED_pthread_rwlock_wrlock] = 0;
    memcpy(reals, found, sizeof reals);
    for (int import = 0; import < HOOKED_FUNCTIONS; import++)
        real_functions[import] = (AnyFunction *)found[import];
    real_dlsym = (void *(*)(void *, const char *))found[DLSYM];
    hooks_of[DLSYM] = (uintptr_t)hooked_dlsym;
}

uint32_t imports_switch(HookedFunction first, HookedFunction end, AnyFunction *const hooks[HOOKED_FUNCTIONS])
{
    uint32_t own = (1U << end) - (1U << first), before = wanted;
    if (hooks && !real_dlsym)
        find_real_functions();
    if (hooks && !reals[first])
        return SOURCE_STATE_UNSUPPORTED;
    pthread_mutex_lock(&mutex);
    for (HookedFunction function = first; hooks && function < end; function++)
        hooks_of[function] = (uintptr_t)hooks[function];
    uint32_t functions = (hooks ? before | own : before & ~own) & ~(1U << DLSYM);
    wanted = functions ? functions | 1U << DLSYM : 0;
    pthread_mutex_unlock(&mutex);
    if (wanted != before)
        change_all_libraries();
    return hooks ? SOURCE_STATE_ON : SOURCE_STATE_OFF;
}
