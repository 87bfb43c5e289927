#include "exporters/push/spool.h"

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/error.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define MAGIC "SLSPOOL\n"
#define UNFINISHED "unfinished.tmp"
enum { VERSION = 2, NAME_BYTES = 48, NUMBER_DIGITS = 20, FILE_LIMIT = 64 << 20, DISK_BLOCK = 4096 };

/* Little-endian. The checksum is a CRC-32 of all that follows it. */
typedef struct {
    char magic[8];
    uint32_t checksum, version;
    int64_t unix_time;
    uint64_t body_bytes;
    uint64_t boot; /* format 1 ends before this */
    int64_t monotonic_time;
} Header;

static size_t header_bytes(uint32_t version)
{
    return version < 2 ? offsetof(Header, boot) : sizeof(Header);
}

/* Monotonic times can be compared within one boot. 0 if that is not known. */
static uint64_t this_boot(void)
{
    static _Atomic uint64_t boot;
    g_autofree char *id = boot ? NULL : descriptor_read_line("/proc/sys/kernel/random/boot_id", NULL);
    if (id)
        boot = text_hash(0, id, strlen(id));
    return boot;
}

/* Never in the future, so that a clock that was set back keeps nothing for ever. */
static int64_t time_of_making(const Header *header)
{
    int64_t now = clock_now();
    if (header->boot && header->boot == this_boot())
        return MIN(header->monotonic_time, now);
    return clock_from_unix(MIN(header->unix_time, clock_to_unix(now)));
}

static void name_of(const SpoolEntry *entry, char name[NAME_BYTES])
{
    g_snprintf(name, NAME_BYTES, "%0*" PRIu64 "-%d.request", NUMBER_DIGITS, entry->number, (int)entry->queue);
}

static bool parse_name(const char *name, SpoolEntry *entry)
{
    char *rest, expected[NAME_BYTES];
    entry->number = g_ascii_strtoull(name, &rest, 10);
    guint64 queue = *rest ? g_ascii_strtoull(rest + 1, NULL, 10) : QUEUE_COUNT;
    entry->queue = (ExportQueue)MIN(queue, QUEUE_COUNT);
    name_of(entry, expected);
    return entry->queue < QUEUE_COUNT && entry->number <= INT64_MAX && strcmp(name, expected) == 0;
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
    if (!descriptor_lock(directory)) {
        fail(error, "spool.dir: another sidecar is using %s; give each its own", path);
        return -1;
    }
    unlinkat(directory, UNFINISHED, 0);
    return descriptor_steal(&directory);
}

SpoolFileState spool_check(const uint8_t *file, size_t length, SpoolEntry *entry)
{
    Header header = { 0 };
    if (length < header_bytes(1) || memcmp(file, MAGIC, sizeof header.magic) != 0)
        return SPOOL_FILE_DAMAGED;
    memcpy(&header, file, header_bytes(1));
    if (header.checksum != crc32_z(0, file + offsetof(Header, version), length - offsetof(Header, version)))
        return SPOOL_FILE_DAMAGED;
    if (header.version > VERSION || length < header_bytes(header.version))
        return SPOOL_FILE_FOREIGN;
    memcpy(&header, file, header_bytes(header.version));
    entry->bytes = length - header_bytes(header.version);
    if (header.body_bytes != entry->bytes || header.unix_time < 0)
        return SPOOL_FILE_DAMAGED;
    entry->made_at = time_of_making(&header);
    return SPOOL_FILE_WHOLE;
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

GArray *spool_list(int directory, int64_t damaged[QUEUE_COUNT], uint64_t *last_number)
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
        SpoolFileState state = file ? spool_check((const uint8_t *)file->str, file->len, &entry) : SPOOL_FILE_FOREIGN;
        if (state == SPOOL_FILE_WHOLE) {
            g_array_append_val(entries, entry);
        } else if (state == SPOOL_FILE_DAMAGED) {
            spool_remove(directory, &entry);
            damaged[entry.queue]++;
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
    Header header = { .version = VERSION,
                      .unix_time = clock_to_unix(entry->made_at),
                      .body_bytes = entry->bytes,
                      .boot = this_boot(),
                      .monotonic_time = entry->made_at };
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
    return g_bytes_new(file->str + file->len - found.bytes, found.bytes);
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
