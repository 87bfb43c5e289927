#include "unwind/symbol_files.h"

#include "base/descriptor.h"
#include "base/text.h"

#include <limits.h>
#include <lzma.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"
#define NO_FILE ((SymbolFile){ .fd = -1 })

enum {
    PIECE_BYTES = 1 << 15,
    CHECKSUMMED_LIMIT = 256 << 20,
    UNPACKED_LIMIT = 16 << 20,
    ALL_UNPACKED_LIMIT = 64 << 20,
    UNPACKING_MEMORY_LIMIT = 65 << 20, /* what xz -9 needs */
};

static _Atomic size_t all_unpacked;

void symbol_file_close(SymbolFile *file)
{
    descriptor_close(&file->fd);
    all_unpacked -= file->unpacked_bytes;
    *file = NO_FILE;
}

static SymbolFile open_file(int root_fd, const char *path)
{
    int fd = descriptor_open_regular_in_root(root_fd, path);
    return (SymbolFile){ fd, elf_file_read(fd) };
}

static SymbolFile keep_if(bool wanted, SymbolFile file)
{
    if (!wanted)
        symbol_file_close(&file);
    return file;
}

SymbolFile symbol_file_open_own(const Module *module, int root_fd)
{
    SymbolFile file = open_file(root_fd, module->path);
    uint8_t head[MODULE_HEAD_BYTES];
    bool same =
        pread(file.fd, head, sizeof head, 0) == sizeof head && text_hash(0, head, sizeof head) == module->head_hash;
    return keep_if(same, file);
}

static bool has_checksum(int fd, uint32_t wanted)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || status.st_size > CHECKSUMMED_LIMIT)
        return false;
    uint8_t piece[PIECE_BYTES];
    uLong sum = 0;
    ssize_t bytes;
    for (off_t at = 0; at < status.st_size && (bytes = pread(fd, piece, sizeof piece, at)) > 0; at += bytes)
        sum = crc32(sum, piece, (uInt)bytes);
    return sum == wanted;
}

/* The symbols of another build would be wrong names. The checksum may be NULL. */
static SymbolFile open_if_it_fits(const Module *module, int root_fd, const char *path, const uint32_t *checksum)
{
    SymbolFile file = open_file(root_fd, path);
    bool has_ids = *module->build_id.hex && *file.elf.build_id.hex;
    return keep_if(file.elf.symbols.bytes > 0 && (has_ids ? strcmp(module->build_id.hex, file.elf.build_id.hex) == 0
                                                          : checksum && has_checksum(file.fd, *checksum)),
                   file);
}

static SymbolFile open_by_build_id(const Module *module, int root_fd)
{
    const char *id = module->build_id.hex;
    g_autofree char *path = *id ? g_strdup_printf(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2) : NULL;
    return path ? open_if_it_fits(module, root_fd, path, NULL) : NO_FILE;
}

/* A link is a file's name, zeros up to a multiple of four bytes, and the file's CRC-32. */
static SymbolFile open_by_link(const Module *module, int root_fd, const SymbolFile *own)
{
    uint32_t checksum;
    char link[NAME_MAX + 1 + sizeof checksum] = "";
    ssize_t bytes =
        pread(own->fd, link, MIN(own->elf.debug_link.bytes, sizeof link), (off_t)own->elf.debug_link.offset);
    size_t name_bytes = roundup(strnlen(link, sizeof link) + 1, sizeof checksum);
    if (bytes < (ssize_t)(name_bytes + sizeof checksum) || strchr(link, '/'))
        return NO_FILE;
    memcpy(&checksum, link + name_bytes, sizeof checksum);
    static const char *const places[][2] = { { "", "/" }, { "", "/.debug/" }, { DEBUG_DIRECTORY, "/" } };
    g_autofree char *directory = g_path_get_dirname(module->path);
    SymbolFile file = NO_FILE;
    for (size_t i = 0; i < G_N_ELEMENTS(places) && file.fd < 0; i++) {
        g_autofree char *path = g_strconcat(places[i][0], directory, places[i][1], link, NULL);
        file = open_if_it_fits(module, root_fd, path, &checksum);
    }
    return file;
}

static bool append(SymbolFile *file, const uint8_t *piece, size_t bytes)
{
    file->unpacked_bytes += bytes;
    all_unpacked += bytes;
    return all_unpacked <= ALL_UNPACKED_LIMIT && file->unpacked_bytes <= UNPACKED_LIMIT &&
           descriptor_write_all(file->fd, piece, bytes);
}

static bool unpack(int fd, Section packed, SymbolFile *file)
{
    uint8_t in[PIECE_BYTES], out[PIECE_BYTES];
    lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret result = lzma_stream_decoder(&stream, UNPACKING_MEMORY_LIMIT, 0);
    while (result == LZMA_OK) {
        if (stream.avail_in == 0) {
            ssize_t bytes =
                pread(fd, in, MIN(packed.bytes - stream.total_in, sizeof in), (off_t)(packed.offset + stream.total_in));
            stream.next_in = in;
            stream.avail_in = (size_t)MAX(bytes, 0);
        }
        stream.next_out = out;
        stream.avail_out = sizeof out;
        result = lzma_code(&stream, LZMA_RUN); /* an error, if it twice makes no progress */
        if (!append(file, out, sizeof out - stream.avail_out))
            result = LZMA_MEMLIMIT_ERROR;
    }
    lzma_end(&stream);
    return result == LZMA_STREAM_END;
}

/* MiniDebugInfo is a small debug file inside the module's own, compressed with xz. */
static SymbolFile open_mini_debug_info(const SymbolFile *own)
{
    Section packed = own->elf.mini_debug_info;
    if (packed.bytes == 0 || packed.bytes > UNPACKED_LIMIT)
        return NO_FILE;
    SymbolFile file = { .fd = memfd_create("symbols", MFD_CLOEXEC) };
    if (unpack(own->fd, packed, &file))
        file.elf = elf_file_read(file.fd);
    return keep_if(file.elf.symbols.bytes > 0, file);
}

SymbolFile symbol_file_open_debug(const Module *module, int root_fd)
{
    SymbolFile file = open_by_build_id(module, root_fd);
    if (file.fd >= 0)
        return file;
    SymbolFile own = symbol_file_open_own(module, root_fd);
    file = open_by_link(module, root_fd, &own);
    if (file.fd < 0)
        file = open_mini_debug_info(&own);
    symbol_file_close(&own);
    return file;
}
