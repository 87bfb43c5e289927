#include "hotspot/methods.h"

#include "base/clock.h"
#include "base/text.h"
#include "hotspot/names.h"
#include "hotspot/stream.h"

#include <string.h>

enum { METHOD_LIMIT = 32768, SYMBOL_LIMIT = 1024, LINE_ENTRY_LIMIT = 1 << 15, LINE_ESCAPE = 0xff };
enum {
    VM_CLASS_LIMIT = 512,
    CACHED_BLOCKS = 512,
    MANY_METHODS = 8192,
    BLOCKS_FOR_MANY = 8192,
    USUAL_CONSTANT_BYTES = 384
};

typedef struct {
    uint16_t bytecode_index, line;
} LineEntry;

typedef struct {
    Frame *frame;
    uint16_t line;
    uint8_t kind;
} PlacedFrame;

struct Method {
    uint64_t identity, header_identity;
    uint32_t used_in;          /* a batch */
    uint32_t checked;          /* an epoch of the class memory, or PERMANENT */
    uint64_t unloaded_classes; /* the JVM's count, as of that check */
    int64_t found_at;
    Range bytecodes;
    Frame *unplaced; /* it holds the name and the file */
    PlacedFrame *frames;
    uint32_t frame_count, line_count;
    LineEntry lines[];
};

#define PERMANENT 0

struct Methods {
    Memory *classes; /* for pools, classes and symbols, which many methods share */
    Memory *memory;  /* its epochs count the batches */
    const Layout *layout;
    Unloading *unloading;
    Range shared_archive;
    GHashTable *by_address;
    GPtrArray *replaced;
    bool has_many;
};

typedef struct {
    size_t length;
    char bytes[SYMBOL_LIMIT];
} Symbol;

typedef struct {
    uint64_t constant, pool, class, code_size;
    Symbol name, class_name;
} RawMethod;

static void method_destroy(void *data)
{
    Method *method = data;
    for (uint32_t i = 0; i < method->frame_count; i++)
        frame_release(method->frames[i].frame);
    g_free(method->frames);
    frame_release(method->unplaced);
    g_free(method);
}

Methods *methods_create(Memory *memory, const Layout *layout, Unloading *unloading)
{
    Methods *methods = g_new0(Methods, 1);
    *methods = (Methods){ memory_create_view(memory, CACHED_BLOCKS),
                          memory,
                          layout,
                          unloading,
                          { memory_word(memory, layout->shared_begin), memory_word(memory, layout->shared_end) },
                          g_hash_table_new_full(NULL, NULL, NULL, method_destroy),
                          g_ptr_array_new_with_free_func(method_destroy) };
    return methods;
}

void methods_destroy(Methods *methods)
{
    if (!methods)
        return;
    g_hash_table_unref(methods->by_address);
    g_ptr_array_unref(methods->replaced);
    memory_destroy(methods->classes);
    g_free(methods);
}

static gboolean is_older(G_GNUC_UNUSED void *address, void *method, void *epoch)
{
    return ((const Method *)method)->used_in < GPOINTER_TO_UINT(epoch);
}

void methods_trim(Methods *methods)
{
    g_ptr_array_set_size(methods->replaced, 0);
    if (!methods->has_many && methods_count(methods) > MANY_METHODS) {
        Memory *larger = memory_create_view(methods->memory, BLOCKS_FOR_MANY);
        memory_set_epoch(larger, memory_epoch(methods->classes));
        memory_destroy(methods->classes);
        methods->classes = larger;
        methods->has_many = true;
    }
    if (methods_count(methods) <= METHOD_LIMIT)
        return;
    uint32_t epoch = memory_epoch(methods->memory);
    for (uint32_t age = epoch; methods_count(methods) > METHOD_LIMIT * 3 / 4; age /= 2)
        g_hash_table_foreach_remove(methods->by_address, is_older, GUINT_TO_POINTER(epoch + 1 - age));
}

void methods_distrust(Methods *methods)
{
    memory_start_epoch(methods->classes);
}

size_t methods_count(const Methods *methods)
{
    return g_hash_table_size(methods->by_address);
}

static bool read_symbol(const Methods *methods, uint64_t address, Symbol *symbol)
{
    symbol->length = MIN(SYMBOL_LIMIT, field_value(methods->classes, address, methods->layout->symbol_length));
    return symbol->length > 0 &&
           memory_read(methods->classes, address + methods->layout->symbol_body, symbol->bytes, symbol->length) &&
           !memchr(symbol->bytes, 0, symbol->length);
}

static bool read_pool_symbol(const Methods *methods, uint64_t pool, uint64_t index, Symbol *symbol)
{
    Memory *memory = methods->classes;
    uint64_t entry = pool + methods->layout->pool_bytes + index * sizeof(uint64_t);
    return index > 0 && index < field_value(memory, pool, methods->layout->pool_length) &&
           read_symbol(methods, memory_word(memory, entry) & ~UINT64_C(1), symbol);
}

static char *read_pool_text(const Methods *methods, uint64_t pool, uint64_t index)
{
    Symbol symbol;
    return read_pool_symbol(methods, pool, index, &symbol) ? text_from_java(symbol.bytes, symbol.length) : g_strdup("");
}

/* A method usually lies right behind its constant part. */
static void preload_method(const Methods *methods, uint64_t address)
{
    memory_preload(methods->memory, (Range){ address - USUAL_CONSTANT_BYTES,
                                             address + methods->layout->method_constant + sizeof address });
}

static bool read_raw(const Methods *methods, uint64_t address, RawMethod *raw)
{
    Memory *memory = methods->memory;
    const Layout *layout = methods->layout;
    preload_method(methods, address);
    raw->constant = memory_word(memory, address + layout->method_constant);
    raw->pool = memory_word(memory, raw->constant + layout->constant_pool);
    raw->class = memory_word(methods->classes, raw->pool + layout->pool_holder);
    raw->code_size = field_value(memory, raw->constant, layout->constant_code_size);
    return (address | raw->constant | raw->pool | raw->class) % sizeof(uint64_t) == 0 &&
           read_pool_symbol(methods, raw->pool, field_value(memory, raw->constant, layout->constant_name),
                            &raw->name) &&
           read_symbol(methods, memory_word(methods->classes, raw->class + layout->class_name), &raw->class_name);
}

static GArray *read_lines(const Methods *methods, const RawMethod *raw)
{
    const Layout *layout = methods->layout;
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(LineEntry));
    if (!(field_value(methods->memory, raw->constant, layout->constant_flags) & layout->has_line_table))
        return lines;
    Stream stream = stream_at(methods->memory, layout, raw->constant + layout->constant_bytes + raw->code_size);
    uint32_t index = 0, line = 0;
    for (uint8_t step; (step = stream_byte(&stream)) != 0 && lines->len < LINE_ENTRY_LIMIT;) {
        index += step == LINE_ESCAPE ? stream_signed(&stream) : step >> 3U;
        line += step == LINE_ESCAPE ? stream_signed(&stream) : step & 7U;
        g_array_append_vals(lines, &(LineEntry){ (uint16_t)index, (uint16_t)line }, 1);
    }
    return stream.failed ? g_array_set_size(lines, 0) : lines;
}

static Method *method_create(const Methods *methods, const RawMethod *raw, uint64_t identity)
{
    const Layout *layout = methods->layout;
    Memory *memory = methods->memory;
    uint64_t file_index = present(layout->pool_source_file.offset)
                              ? field_value(methods->classes, raw->pool, layout->pool_source_file)
                              : field_value(methods->classes, raw->class, layout->class_source_file);
    g_autofree char *file = read_pool_text(methods, raw->pool, file_index);
    g_autofree char *signature =
        read_pool_text(methods, raw->pool, field_value(memory, raw->constant, layout->constant_signature));
    g_autofree char *class_name = class_name_from_internal(raw->class_name.bytes, raw->class_name.length);
    g_autofree char *short_name = text_from_java(raw->name.bytes, raw->name.length);
    g_autofree char *name = g_strconcat(class_name, ".", short_name, NULL);
    g_autoptr(GArray) lines = read_lines(methods, raw);

    Method *method = g_malloc0(sizeof *method + lines->len * sizeof(LineEntry));
    method->identity = identity;
    method->found_at = clock_now();
    method->bytecodes.begin = raw->constant + layout->constant_bytes;
    method->bytecodes.end = method->bytecodes.begin + raw->code_size;
    method->unplaced = frame_intern_like((Frame){ name, file, signature, .kind = FRAME_COMPILED });
    for (; method->line_count < lines->len; method->line_count++)
        method->lines[method->line_count] = g_array_index(lines, LineEntry, method->line_count);
    return method;
}

static uint64_t read_header_identity(const Methods *methods, uint64_t address)
{
    Memory *memory = methods->memory;
    const Layout *layout = methods->layout;
    preload_method(methods, address);
    uint64_t constant = memory_word(memory, address + layout->method_constant);
    return hash_mix(hash_mix(constant, memory_word(memory, constant + layout->constant_pool)),
                    field_value(memory, constant, layout->constant_name) << 32 |
                        field_value(memory, constant, layout->constant_code_size));
}

/* With no unloading, only a redefinition can have freed it, and then its successor has another pool. */
static bool is_unchanged(const Methods *methods, uint64_t address, const Method *method)
{
    const Unloading *unloading = methods->unloading;
    return method->checked == PERMANENT || method->checked == memory_epoch(methods->classes) ||
           (unloading->counter && method->unloaded_classes == unloading->count &&
            method->header_identity == read_header_identity(methods, address));
}

/* The memory of a class that has been unloaded looks the same for a while. Only a later sample shows that it lives. */
static uint64_t proven_count(const Methods *methods)
{
    const Unloading *unloading = methods->unloading;
    return unloading->sample_time > unloading->noticed_at ? unloading->count_before_batch : UINT64_MAX;
}

/* Returns the known method if it is still there, its successor, or NULL. */
static Method *read_method(Methods *methods, uint64_t address, Method *known)
{
    RawMethod raw;
    if (!read_raw(methods, address, &raw))
        return memory_is_gone(methods->memory) ? known : NULL;
    uint64_t identity = hash_mix(hash_mix(raw.constant, raw.pool), raw.code_size);
    identity =
        text_hash(text_hash(identity, raw.name.bytes, raw.name.length), raw.class_name.bytes, raw.class_name.length);
    if (known && known->identity == identity)
        return known;
    Method *method = method_create(methods, &raw, identity);
    if (memory_is_gone(methods->memory)) { /* it may lack its lines */
        method_destroy(method);
        return NULL;
    }
    if (g_hash_table_steal(methods->by_address, GSIZE_TO_POINTER(address)))
        g_ptr_array_add(methods->replaced, known);
    method->unloaded_classes = proven_count(methods);
    method->header_identity = read_header_identity(methods, address);
    /* A class of the shared archive has been in its place from the start, and stays there. */
    bool permanent = range_holds(methods->shared_archive, address);
    method->checked = permanent ? PERMANENT : memory_epoch(methods->classes);
    g_hash_table_insert(methods->by_address, GSIZE_TO_POINTER(address), method);
    return method;
}

Method *methods_find_compiled(Methods *methods, uint64_t address)
{
    Method *method = g_hash_table_lookup(methods->by_address, GSIZE_TO_POINTER(address));
    if (!method || !is_unchanged(methods, address, method))
        method = read_method(methods, address, method);
    if (!method)
        return NULL;
    method->used_in = memory_epoch(methods->memory);
    if (method->checked != PERMANENT && method->checked != memory_epoch(methods->classes)) {
        method->checked = memory_epoch(methods->classes);
        method->unloaded_classes = proven_count(methods);
    }
    return method;
}

Method *methods_find(Methods *methods, uint64_t address)
{
    Method *method = methods_find_compiled(methods, address);
    bool may_be_successor =
        method && method->checked != PERMANENT && unloading_came_between(methods->unloading, method->found_at);
    return may_be_successor ? NULL : method;
}

static bool symbol_is(const Symbol *symbol, const char *text)
{
    return symbol->length == strlen(text) && memcmp(symbol->bytes, text, symbol->length) == 0;
}

uint64_t methods_find_vm_class(const Methods *methods, const char *name)
{
    for (uint64_t i = 0; i < VM_CLASS_LIMIT; i++) {
        uint64_t class = memory_word(methods->memory, methods->layout->vm_classes + i * sizeof(uint64_t));
        Symbol own;
        if (read_symbol(methods, memory_word(methods->memory, class + methods->layout->class_name), &own) &&
            symbol_is(&own, name))
            return class;
    }
    return 0;
}

MethodPlace methods_locate(const Methods *methods, const char *class_name, const char *name)
{
    Memory *memory = methods->memory;
    const Layout *layout = methods->layout;
    uint64_t pointer = methods_find_vm_class(methods, class_name) + layout->class_methods,
             array = memory_word(memory, pointer);
    uint64_t count = MIN(field_value(memory, array, layout->method_array_length), UINT16_MAX);
    for (uint64_t i = 0; i < count; i++) {
        uint64_t offset = layout->method_array_data + i * sizeof(uint64_t);
        RawMethod raw;
        if (read_raw(methods, memory_word(memory, array + offset), &raw) && symbol_is(&raw.name, name))
            return (MethodPlace){ pointer, offset };
    }
    return (MethodPlace){ 0 };
}

Range method_bytecodes(const Method *method)
{
    return method->bytecodes;
}

const char *method_name(const Method *method)
{
    return method->unplaced->name;
}

static uint16_t line_at(const Method *method, int64_t bytecode_index)
{
    LineEntry best = { 0 };
    for (uint32_t i = 0; i < method->line_count; i++) {
        LineEntry entry = method->lines[i];
        if (entry.bytecode_index == bytecode_index)
            return entry.line;
        if (entry.bytecode_index < bytecode_index && entry.bytecode_index >= best.bytecode_index)
            best = entry;
    }
    return best.line;
}

Frame *method_frame(Method *method, int64_t bytecode_index, FrameKind kind)
{
    uint16_t line = line_at(method, bytecode_index);
    for (uint32_t i = 0; i < method->frame_count; i++)
        if (method->frames[i].line == line && method->frames[i].kind == kind)
            return method->frames[i].frame;
    Frame *frame = frame_intern_at(method->unplaced, line, kind);
    method->frames = g_renew(PlacedFrame, method->frames, method->frame_count + 1);
    method->frames[method->frame_count++] = (PlacedFrame){ frame, line, (uint8_t)kind };
    return frame;
}
