/* HotSpot lists its routines in StubCodeDesc records, but does not export the list's head. That is a
 * static near StubRoutines' own, and is known by leading to the call stub. So no symbols are needed. */
#include "hotspot/stubs.h"

#include "base/text.h"

#include <string.h>

enum { SEARCH_RADIUS = 1 << 19, STUB_LIMIT = 4096, NAME_LIMIT = 100, BLOB_NAME_LIMIT = 1024 };
/* Words of a record. Where it has an index before the code's range, the range is one word later. */
enum { RECORD_NEXT, RECORD_GROUP, RECORD_NAME, RECORD_RANGE, RECORD_WORDS = 6 };

struct Stubs {
    const CodeHeaps *heaps;
    bool searched;
    uint64_t head_address, head;
    GArray *routines;
    GHashTable *frames; /* by name */
};

Stubs *stubs_create(const CodeHeaps *heaps)
{
    Stubs *stubs = g_new0(Stubs, 1);
    stubs->heaps = heaps;
    stubs->routines = g_array_new(FALSE, FALSE, sizeof(Stub));
    stubs->frames = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, frame_release_element);
    return stubs;
}

void stubs_destroy(Stubs *stubs)
{
    if (!stubs)
        return;
    g_array_unref(stubs->routines);
    g_hash_table_unref(stubs->frames);
    g_free(stubs);
}

static Frame *frame_named(Stubs *stubs, const char *name)
{
    Frame *frame = g_hash_table_lookup(stubs->frames, name);
    if (frame)
        return frame;
    if (g_hash_table_size(stubs->frames) >= STUB_LIMIT + BLOB_NAME_LIMIT)
        return frame_mark(MARK_UNKNOWN_NATIVE);
    g_autofree char *valid = text_from_java(name, strlen(name));
    /* From JDK 26 on. Without it, a routine has the name that it always had. */
    char *suffix = strstr(valid, "_stub (stub gen)");
    if (suffix)
        *suffix = '\0';
    frame = frame_intern(*valid ? valid : "stub", "", 0, FRAME_STUB);
    g_hash_table_insert(stubs->frames, g_strdup(name), frame);
    return frame;
}

static bool read_record(const Stubs *stubs, uint64_t address, uint64_t words[RECORD_WORDS], Range *code)
{
    if (address % sizeof(uint64_t) != 0 ||
        !memory_read(stubs->heaps->memory, address, words, RECORD_WORDS * sizeof *words))
        return false;
    int first = RECORD_RANGE + !code_heaps_hold(stubs->heaps, words[RECORD_RANGE]);
    *code = (Range){ words[first], words[first + 1] };
    return code_heaps_hold(stubs->heaps, code->begin);
}

static bool leads_to(const Stubs *stubs, uint64_t record, uint64_t pc)
{
    uint64_t words[RECORD_WORDS];
    Range code;
    for (int i = 0; i < STUB_LIMIT && read_record(stubs, record, words, &code); i++, record = words[RECORD_NEXT])
        if (range_holds(code, pc)) {
            g_autofree char *name = memory_string(stubs->heaps->memory, words[RECORD_NAME], NAME_LIMIT);
            return name && strstr(name, "call_stub");
        }
    return false;
}

static uint64_t find_head_address(const Stubs *stubs)
{
    Memory *memory = stubs->heaps->memory;
    uint64_t centre = stubs->heaps->layout->call_stub_return, call_stub = memory_word(memory, centre);
    for (uint64_t distance = 0; distance < SEARCH_RADIUS; distance += sizeof(uint64_t)) {
        const uint64_t places[] = { centre - distance, centre + distance };
        for (size_t i = 0; i < G_N_ELEMENTS(places); i++)
            if (leads_to(stubs, memory_word(memory, places[i]), call_stub))
                return places[i];
    }
    return 0;
}

/* The list grows at its head: some routines are generated late. */
static void read_new_routines(Stubs *stubs)
{
    if (!stubs->searched)
        stubs->head_address = find_head_address(stubs);
    stubs->searched = true;
    uint64_t head = memory_word(stubs->heaps->memory, stubs->head_address), words[RECORD_WORDS];
    if (head == stubs->head || head == 0)
        return;
    stubs->head = head;
    g_array_set_size(stubs->routines, 0);
    Stub stub;
    for (int i = 0; i < STUB_LIMIT && read_record(stubs, head, words, &stub.code); i++, head = words[RECORD_NEXT]) {
        g_autofree char *name = memory_string(stubs->heaps->memory, words[RECORD_NAME], NAME_LIMIT);
        stub.frame = frame_named(stubs, name ? name : "");
        g_array_append_val(stubs->routines, stub);
        if (stub.code.end == 0)
            stubs->head = 0; /* it is still being generated */
    }
}

Stub stubs_find(Stubs *stubs, const Blob *blob, uint64_t pc)
{
    if (blob->frame_bytes == 0) {
        read_new_routines(stubs);
        for (guint i = 0; i < stubs->routines->len; i++)
            if (range_holds(g_array_index(stubs->routines, Stub, i).code, pc))
                return g_array_index(stubs->routines, Stub, i);
    }
    return (Stub){ blob->code, frame_named(stubs, blob->name) };
}
