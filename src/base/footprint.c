#include "base/footprint.h"

#include <glib.h>
#include <link.h>
#include <malloc.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MALLOC_ARENAS = 2, LARGE_ALLOCATION = 128 << 10 };

void footprint_tune_malloc(void)
{
    mallopt(M_ARENA_MAX, MALLOC_ARENAS);
    mallopt(M_MMAP_THRESHOLD, LARGE_ALLOCATION);
}

static int drop_pages_of(struct dl_phdr_info *library, G_GNUC_UNUSED size_t bytes, G_GNUC_UNUSED void *context)
{
    uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    bool is_program = !library->dlpi_name[0];
    /* A debugger's breakpoints are in the program's code. */
    ElfW(Word) kept = is_program ? PF_W | PF_X : PF_W;
    /* Backwards, since the first segment holds these headers, and reading them would map it again. */
    for (int i = library->dlpi_phnum; i-- > 0 && (is_program || library->dlpi_name[0] == '/');) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        /* A page at either end may be shared with a segment that has been written to. */
        uintptr_t start = library->dlpi_addr + segment->p_vaddr;
        uintptr_t first = (start + page - 1) / page * page, end = (start + segment->p_filesz) / page * page;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & kept) && first < end)
            madvise((void *)first, end - first, MADV_DONTNEED);
    }
    return 0;
}

void footprint_drop_library_pages(void)
{
    dl_iterate_phdr(drop_pages_of, NULL);
}

void footprint_trim(void)
{
    malloc_trim(0);
}
