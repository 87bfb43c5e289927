#include "unwind/build_id.h"

#include <elf.h>
#include <glib.h>
#include <string.h>
#include <sys/param.h>

BuildId build_id_in_notes(const uint8_t *notes, size_t bytes, uint64_t alignment)
{
    uint64_t step = alignment == 8 ? 8 : 4;
    BuildId id = { "" };
    Elf64_Nhdr note;
    for (uint64_t at = 0; at + sizeof note <= bytes && !*id.hex;) {
        memcpy(&note, notes + at, sizeof note);
        uint64_t owner = at + sizeof note, value = roundup(owner + note.n_namesz, step);
        if (value + note.n_descsz <= bytes && note.n_type == NT_GNU_BUILD_ID && note.n_descsz <= BUILD_ID_LIMIT &&
            note.n_namesz == sizeof ELF_NOTE_GNU && memcmp(notes + owner, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) == 0)
            for (size_t i = 0; i < note.n_descsz; i++)
                g_snprintf(id.hex + 2 * i, sizeof id.hex - 2 * i, "%02x", notes[value + i]);
        at = roundup(value + note.n_descsz, step);
    }
    return id;
}
