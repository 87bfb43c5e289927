#include "unwind/elf_file.h"

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

enum { SECTION_LIMIT = 4096 };

/* libelf allocates for every section at once. A count of 0 means that a larger one is elsewhere. */
static bool has_few_sections(int fd)
{
    Elf64_Ehdr header;
    return pread(fd, &header, sizeof header, 0) == sizeof header && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
           header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB && header.e_shnum > 0 &&
           header.e_shnum <= SECTION_LIMIT;
}

static Section place_of(const GElf_Shdr *header)
{
    return (Section){ header->sh_offset, header->sh_size };
}

static BuildId read_build_id(int fd, const GElf_Shdr *header)
{
    uint8_t notes[NOTES_LIMIT];
    ssize_t bytes = pread(fd, notes, MIN(header->sh_size, sizeof notes), (off_t)header->sh_offset);
    return build_id_in_notes(notes, (size_t)MAX(bytes, 0), header->sh_addralign);
}

/* libelf would read the whole table of titles, whatever size it claims. */
static void take_by_title(ElfFile *file, int fd, const GElf_Shdr *header, const GElf_Shdr *titles)
{
    char title[24] = "";
    if (pread(fd, title, sizeof title - 1, (off_t)(titles->sh_offset + header->sh_name)) < 0)
        return;
    if (strcmp(title, ".gnu_debuglink") == 0)
        file->debug_link = place_of(header);
    else if (strcmp(title, ".gnu_debugdata") == 0)
        file->mini_debug_info = place_of(header);
}

ElfFile elf_file_read(int fd)
{
    static gsize library_started;
    if (g_once_init_enter(&library_started))
        g_once_init_leave(&library_started, elf_version(EV_CURRENT) + 1U);
    ElfFile file = { 0 };
    Elf *elf = has_few_sections(fd) ? elf_begin(fd, ELF_C_READ, NULL) : NULL;
    size_t index;
    GElf_Shdr titles, header, names;
    bool has_titles = elf && elf_getshdrstrndx(elf, &index) == 0 && gelf_getshdr(elf_getscn(elf, index), &titles);
    for (Elf_Scn *section = NULL; elf && (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type == SHT_SYMTAB && gelf_getshdr(elf_getscn(elf, header.sh_link), &names)) {
            file.symbols = place_of(&header);
            file.names = place_of(&names);
        } else if (header.sh_type == SHT_NOTE && !*file.build_id.hex) {
            file.build_id = read_build_id(fd, &header);
        } else if (header.sh_type == SHT_PROGBITS && !(header.sh_flags & SHF_ALLOC) && has_titles) {
            take_by_title(&file, fd, &header, &titles);
        }
    }
    elf_end(elf);
    return file;
}
