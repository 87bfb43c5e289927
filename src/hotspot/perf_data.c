#include "hotspot/perf_data.h"

#include <string.h>

typedef struct {
    uint8_t magic[4], byte_order, major_version, minor_version, accessible;
    uint32_t used, overflow;
    uint64_t modified;
    uint32_t first_entry, entry_count;
} Prologue;

typedef struct {
    uint32_t length, name_offset, vector_length;
    uint8_t type, flags, units, variability;
    uint32_t data_offset;
} CounterHeader;

const uint8_t *perf_data_find(const uint8_t *data, size_t length, const char *name, size_t *bytes)
{
    Prologue prologue;
    if (length < sizeof prologue || memcmp(data, "\xca\xfe\xc0\xc0", 4) != 0)
        return NULL;
    memcpy(&prologue, data, sizeof prologue);
    size_t name_bytes = strlen(name) + 1;
    CounterHeader entry;
    for (size_t at = prologue.first_entry; at + sizeof entry <= length; at += entry.length) {
        memcpy(&entry, data + at, sizeof entry);
        if (entry.length < sizeof entry || entry.length > length - at || entry.data_offset >= entry.length)
            return NULL;
        if (entry.name_offset + name_bytes <= entry.length &&
            memcmp(data + at + entry.name_offset, name, name_bytes) == 0) {
            *bytes = entry.length - entry.data_offset;
            return data + at + entry.data_offset;
        }
    }
    return NULL;
}
