#include "unwind/kernel.h"

#include "base/lock.h"

#include <glib.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    uint64_t address;
    const char *name;
} KernelSymbol;

static GMutex mutex;
static GArray *symbols;
static GHashTable *frames; /* by the address of the name */
static GStringChunk *names;

static int compare_symbols(const void *left, const void *right)
{
    const KernelSymbol *a = left, *b = right;
    return (a->address > b->address) - (a->address < b->address);
}

static void read_symbols(void)
{
    symbols = g_array_new(FALSE, FALSE, sizeof(KernelSymbol));
    frames = g_hash_table_new(NULL, NULL);
    names = g_string_chunk_new(1 << 16);
    g_array_append_vals(symbols, &(KernelSymbol){ 0, "[kernel]" }, 1);
    FILE *file = fopen("/proc/kallsyms", "re");
    if (!file)
        return;
    for (char line[1024], *rest; fgets(line, sizeof line, file);) {
        KernelSymbol symbol = { .address = g_ascii_strtoull(line, &rest, 16) };
        if (symbol.address == 0 || strlen(rest) < 4 || !strchr("tTwW", rest[1]) || g_str_has_prefix(rest + 3, "__pfx_"))
            continue;
        symbol.name = g_string_chunk_insert_len(names, rest + 3, (gssize)strcspn(rest + 3, ".\t\n"));
        g_array_append_val(symbols, symbol);
    }
    (void)fclose(file);
    g_array_sort(symbols, compare_symbols);
}

Frame *kernel_frame(uint64_t address)
{
    LOCK_SCOPE(&mutex);
    if (!symbols)
        read_symbols();
    guint low = 0, high = symbols->len;
    while (high - low > 1) {
        guint middle = low + (high - low) / 2;
        *(g_array_index(symbols, KernelSymbol, middle).address <= address ? &low : &high) = middle;
    }
    const char *name = g_array_index(symbols, KernelSymbol, low).name;
    Frame *frame = g_hash_table_lookup(frames, name);
    if (!frame) {
        g_autofree char *valid = g_utf8_make_valid(name, -1);
        frame = frame_intern(valid, KERNEL_FILE, 0, FRAME_KERNEL);
        g_hash_table_insert(frames, (void *)(uintptr_t)name, frame);
    }
    return frame;
}
