#include "exporters/delivery/spool.h"

#include "base/descriptor.h"
#include "base/error.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>
#include <zlib.h>

#define MAGIC "SLSPOOL\n"
#define UNFINISHED "unfinished.tmp"
enum {
    VERSION = 1,
    NAME_BYTES = 48,
    NUMBER_DIGITS = 20,
    FILE_LIMIT = 64 << 20,
    DISK_BLOCK = 4096,
    LOCK_ATTEMPTS = 100
};

/* Little-endian. The checksum is a CRC-32 of all that follows it. */
typedef struct {
    char magic[8];
    uint32_t checksum, version;
    int64_t made_at;
    uint64_t body_bytes;
} Header;

static void name_of(const SpoolEntry *entry, char name[NAME_BYTES])
{
    g_snprintf(name, NAME_BYTES, "%0*" PRIu64 "-%d.request", NUMBER_DIGITS, entry->number, (int)entry->lane);
}

static bool parse_name(const char *name, SpoolEntry *entry)
{
    char *rest, expected[NAME_BYTES];
    entry->number = g_ascii_strtoull(name, &rest, 10);
    guint64 lane = *rest ? g_ascii_strtoull(rest + 1, NULL, 10) : LANE_COUNT;
    entry->lane = (Lane)MIN(lane, LANE_COUNT);
    name_of(entry, expected);
    return entry->lane < LANE_COUNT && entry->number <= INT64_MAX && strcmp(name, expected) == 0;
}

static uint32_t checksum(const Header *header, const uint8_t *body, size_t length)
{
    uLong sum =
        crc32_z(0, (const uint8_t *)header + offsetof(Header, version), sizeof *header - offsetof(Header, version));
    return (uint32_t)(length ? crc32_z(sum, body, length) : sum);
}

int spool_open(const char *path, GError **error)
{
    auto_fd directory = g_mkdir_with_parents(path, 0700) == 0 ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (directory < 0 || faccessat(directory, ".", W_OK, AT_EACCESS) != 0) {
        fail(error, "spool.dir: cannot write to %s: %s", path, g_strerror(errno));
        return -1;
    }
    /* A sidecar that was just killed may hold the lock for a moment more. */
    for (int attempt = 0; flock(directory, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; attempt++) {
        if (attempt == LOCK_ATTEMPTS) {
            fail(error, "spool.dir: another sidecar is using %s; give each its own", path);
            return -1;
        }
        g_usleep(10000);
    }
    unlinkat(directory, UNFINISHED, 0);
    return descriptor_steal(&directory);
}

SpoolFileState spool_check(const uint8_t *file, size_t length, SpoolEntry *entry)
{
    Header header;
    if (length < sizeof header || memcmp(file, MAGIC, sizeof header.magic) != 0)
        return SPOOL_FILE_DAMAGED;
    memcpy(&header, file, sizeof header);
    if (header.checksum != checksum(&header, file + sizeof header, length - sizeof header))
        return SPOOL_FILE_DAMAGED;
    if (header.version > VERSION)
        return SPOOL_FILE_NEWER;
    entry->made_at = header.made_at;
    entry->bytes = length - sizeof header;
    return header.body_bytes == entry->bytes && header.made_at >= 0 ? SPOOL_FILE_WHOLE : SPOOL_FILE_DAMAGED;
}

static GString *read_file(int directory, const SpoolEntry *entry)
{
    char name[NAME_BYTES];
    name_of(entry, name);
    auto_fd fd = descriptor_open_regular_in_root(directory, name);
    return fd < 0 ? NULL : descriptor_read_all(fd, FILE_LIMIT);
}

static int compare_numbers(const void *left, const void *right)
{
    const SpoolEntry *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

GArray *spool_list(int directory, int64_t damaged[LANE_COUNT], uint64_t *last_number)
{
    GArray *entries = g_array_new(FALSE, FALSE, sizeof(SpoolEntry));
    int fd = openat(directory, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *found; listing && (found = readdir(listing));) {
        SpoolEntry entry = { 0 };
        if (!parse_name(found->d_name, &entry))
            continue;
        *last_number = MAX(*last_number, entry.number);
        g_autoptr(GString) file = read_file(directory, &entry);
        SpoolFileState state = file ? spool_check((const uint8_t *)file->str, file->len, &entry) : SPOOL_FILE_NEWER;
        if (state == SPOOL_FILE_WHOLE) {
            g_array_append_val(entries, entry);
        } else if (state == SPOOL_FILE_DAMAGED) {
            spool_remove(directory, &entry);
            damaged[entry.lane]++;
        }
    }
    if (listing)
        closedir(listing);
    g_array_sort(entries, compare_numbers);
    return entries;
}

bool spool_write(int directory, const SpoolEntry *entry, GBytes *body)
{
    const uint8_t *data = g_bytes_get_data(body, NULL);
    Header header = { .version = VERSION, .made_at = entry->made_at, .body_bytes = entry->bytes };
    memcpy(header.magic, MAGIC, sizeof header.magic);
    header.checksum = checksum(&header, data, entry->bytes);
    char name[NAME_BYTES];
    name_of(entry, name);
    auto_fd fd = openat(directory, UNFINISHED, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd >= 0 && descriptor_write_all(fd, &header, sizeof header) && descriptor_write_all(fd, data, entry->bytes) &&
        renameat(directory, UNFINISHED, directory, name) == 0)
        return true;
    int cause = errno;
    unlinkat(directory, UNFINISHED, 0);
    errno = cause;
    return false;
}

GBytes *spool_read(int directory, const SpoolEntry *entry)
{
    g_autoptr(GString) file = read_file(directory, entry);
    SpoolEntry found;
    if (!file || spool_check((const uint8_t *)file->str, file->len, &found) != SPOOL_FILE_WHOLE)
        return NULL;
    return g_bytes_new(file->str + sizeof(Header), found.bytes);
}

void spool_remove(int directory, const SpoolEntry *entry)
{
    char name[NAME_BYTES];
    name_of(entry, name);
    unlinkat(directory, name, 0);
}

size_t spool_disk_bytes(const SpoolEntry *entry)
{
    return (sizeof(Header) + entry->bytes + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK;
}
