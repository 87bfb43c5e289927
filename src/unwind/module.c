#include "unwind/module.h"

#include "base/text.h"
#include "unwind/library_names.h"

#include <elf.h>
#include <limits.h>
#include <string.h>

enum { PROGRAM_HEADER_LIMIT = 64, DYNAMIC_ENTRY_LIMIT = 256 };

static uint64_t hash_head(Memory *memory, uint64_t base)
{
    uint8_t head[MODULE_HEAD_BYTES];
    return memory_read(memory, base, head, sizeof head) ? text_hash(0, head, sizeof head) : 0;
}

bool module_is_in_place(const Module *module, Memory *memory)
{
    return hash_head(memory, module->base) == module->head_hash;
}

static uint64_t dynamic_value(const Module *module, Memory *memory, int64_t tag)
{
    Elf64_Dyn entry;
    for (uint64_t i = 0; i < DYNAMIC_ENTRY_LIMIT; i++) {
        if (!memory_read(memory, module->dynamic + i * sizeof entry, &entry, sizeof entry) || entry.d_tag == DT_NULL)
            break;
        if (entry.d_tag == tag)
            return entry.d_un.d_val;
    }
    return 0;
}

/* glibc relocates the dynamic section in place; musl and the kernel do not. */
uint64_t module_table_address(const Module *module, Memory *memory, int64_t tag)
{
    uint64_t value = dynamic_value(module, memory, tag);
    return value + (value && value < module->base ? module->bias : 0);
}

static void read_notes(Module *module, Memory *memory, const Elf64_Phdr *segment)
{
    uint8_t notes[NOTES_LIMIT];
    size_t bytes = MIN(segment->p_filesz, sizeof notes);
    if (!*module->build_id.hex && memory_read(memory, module->bias + segment->p_vaddr, notes, bytes))
        module->build_id = build_id_in_notes(notes, bytes, segment->p_align);
}

static bool read_headers(Module *module, Memory *memory)
{
    Elf64_Ehdr header;
    if (!memory_read(memory, module->base, &header, sizeof header) || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    module->code = (Range){ UINT64_MAX, 0 };
    bool placed = false;
    for (uint64_t i = 0; i < MIN(header.e_phnum, PROGRAM_HEADER_LIMIT); i++) {
        Elf64_Phdr segment;
        if (!memory_read(memory, module->base + header.e_phoff + i * sizeof segment, &segment, sizeof segment))
            return false;
        if (segment.p_type == PT_LOAD && !placed) {
            module->bias = module->base - (segment.p_vaddr - segment.p_offset);
            placed = true;
        }
        uint64_t address = module->bias + segment.p_vaddr;
        if (segment.p_type == PT_LOAD)
            module->end = MAX(module->end, address + segment.p_memsz);
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            module->code =
                (Range){ MIN(module->code.begin, address), MAX(module->code.end, address + segment.p_memsz) };
        else if (segment.p_type == PT_GNU_EH_FRAME)
            module->eh_frame_header = address;
        else if (segment.p_type == PT_DYNAMIC)
            module->dynamic = address;
        else if (segment.p_type == PT_NOTE)
            read_notes(module, memory, &segment);
    }
    return true;
}

bool module_read(Module *module, Memory *memory, uint64_t base, const char *path)
{
    *module = (Module){ .base = base, .head_hash = hash_head(memory, base), .epoch = memory_epoch(memory) };
    if (!read_headers(module, memory))
        return false;
    uint64_t offset = dynamic_value(module, memory, DT_SONAME);
    g_autofree char *soname =
        offset ? memory_string(memory, module_table_address(module, memory, DT_STRTAB) + offset, NAME_MAX) : NULL;
    g_autofree char *content = *module->build_id.hex ? g_strdup(module->build_id.hex)
                                                     : g_strdup_printf("%016" G_GINT64_MODIFIER "x", module->head_hash);
    module->path = g_strdup(path);
    module->name = library_name(path, soname, content);
    return true;
}
