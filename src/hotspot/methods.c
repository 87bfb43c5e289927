#include "hotspot/methods.h"

#include "base/text.h"
#include "hotspot/names.h"
#include "hotspot/stream.h"

#include <string.h>

enum { METHOD_LIMIT = 8192, SYMBOL_LIMIT = 1024, LINE_ENTRY_LIMIT = 1 << 15, LINE_ESCAPE = 0xff };
enum { VM_CLASS_LIMIT = 512 };

typedef struct {
    uint16_t bytecode_index, line;
} LineEntry;

struct Method {
    uint64_t identity;
    uint32_t epoch, line_count;
    Range bytecodes;
    LineEntry *lines;
    Frame *unplaced; /* it holds the name and the file */
    GPtrArray *frames;
};

struct Methods {
    Memory *memory;
    const Layout *layout;
    Unloading *unloading;
    GHashTable *by_address;
    GPtrArray *replaced;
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
    g_ptr_array_unref(method->frames);
    frame_release(method->unplaced);
    g_free(method->lines);
    g_free(method);
}

Methods *methods_create(Memory *memory, const Layout *layout, Unloading *unloading)
{
    Methods *methods = g_new0(Methods, 1);
    *methods = (Methods){ memory, layout, unloading, g_hash_table_new_full(NULL, NULL, NULL, method_destroy),
                          g_ptr_array_new_with_free_func(method_destroy) };
    return methods;
}

void methods_destroy(Methods *methods)
{
    if (!methods)
        return;
    g_hash_table_unref(methods->by_address);
    g_ptr_array_unref(methods->replaced);
    g_free(methods);
}

static gboolean is_older(G_GNUC_UNUSED void *address, void *method, void *epoch)
{
    return ((const Method *)method)->epoch < GPOINTER_TO_UINT(epoch);
}

void methods_trim(Methods *methods)
{
    g_ptr_array_set_size(methods->replaced, 0);
    if (methods_count(methods) <= METHOD_LIMIT)
        return;
    uint32_t epoch = memory_epoch(methods->memory);
    for (uint32_t age = epoch; methods_count(methods) > METHOD_LIMIT * 3 / 4; age /= 2)
        g_hash_table_foreach_remove(methods->by_address, is_older, GUINT_TO_POINTER(epoch + 1 - age));
}

size_t methods_count(const Methods *methods)
{
    return g_hash_table_size(methods->by_address);
}

static bool read_symbol(const Methods *methods, uint64_t address, Symbol *symbol)
{
    symbol->length = MIN(SYMBOL_LIMIT, field_value(methods->memory, address, methods->layout->symbol_length));
    return symbol->length > 0 &&
           memory_read(methods->memory, address + methods->layout->symbol_body, symbol->bytes, symbol->length) &&
           !memchr(symbol->bytes, 0, symbol->length);
}

static bool read_pool_symbol(const Methods *methods, uint64_t pool, uint64_t index, Symbol *symbol)
{
    Memory *memory = methods->memory;
    uint64_t entry = pool + methods->layout->pool_bytes + index * sizeof(uint64_t);
    return index > 0 && index < field_value(memory, pool, methods->layout->pool_length) &&
           read_symbol(methods, memory_word(memory, entry) & ~UINT64_C(1), symbol);
}

static char *read_pool_text(const Methods *methods, uint64_t pool, uint64_t index)
{
    Symbol symbol;
    return read_pool_symbol(methods, pool, index, &symbol) ? text_from_java(symbol.bytes, symbol.length) : g_strdup("");
}

static bool read_raw(const Methods *methods, uint64_t address, RawMethod *raw)
{
    Memory *memory = methods->memory;
    const Layout *layout = methods->layout;
    raw->constant = memory_word(memory, address + layout->method_constant);
    raw->pool = memory_word(memory, raw->constant + layout->constant_pool);
    raw->class = memory_word(memory, raw->pool + layout->pool_holder);
    raw->code_size = field_value(memory, raw->constant, layout->constant_code_size);
    return (address | raw->constant | raw->pool | raw->class) % sizeof(uint64_t) == 0 &&
           read_pool_symbol(methods, raw->pool, field_value(memory, raw->constant, layout->constant_name),
                            &raw->name) &&
           read_symbol(methods, memory_word(memory, raw->class + layout->class_name), &raw->class_name);
}

static void read_lines(const Methods *methods, uint64_t constant, Method *method)
{
    const Layout *layout = methods->layout;
    if (!(field_value(methods->memory, constant, layout->constant_flags) & layout->has_line_table))
        return;
    g_autoptr(GArray) lines = g_array_new(FALSE, FALSE, sizeof(LineEntry));
    Stream stream = stream_at(methods->memory, layout, method->bytecodes.end);
    uint32_t index = 0, line = 0;
    for (uint8_t step; (step = stream_byte(&stream)) != 0 && lines->len < LINE_ENTRY_LIMIT;) {
        index += step == LINE_ESCAPE ? stream_signed(&stream) : step >> 3U;
        line += step == LINE_ESCAPE ? stream_signed(&stream) : step & 7U;
        g_array_append_vals(lines, &(LineEntry){ (uint16_t)index, (uint16_t)line }, 1);
    }
    method->line_count = stream.failed ? 0 : lines->len;
    method->lines = g_memdup2(lines->data, method->line_count * sizeof(LineEntry));
}

static Method *method_create(const Methods *methods, const RawMethod *raw, uint64_t identity)
{
    const Layout *layout = methods->layout;
    Memory *memory = methods->memory;
    uint64_t file_index = present(layout->pool_source_file.offset)
                              ? field_value(memory, raw->pool, layout->pool_source_file)
                              : field_value(memory, raw->class, layout->class_source_file);
    g_autofree char *file = read_pool_text(methods, raw->pool, file_index);
    g_autofree char *signature =
        read_pool_text(methods, raw->pool, field_value(memory, raw->constant, layout->constant_signature));
    g_autofree char *class_name = class_name_from_internal(raw->class_name.bytes, raw->class_name.length);
    g_autofree char *short_name = text_from_java(raw->name.bytes, raw->name.length);
    g_autofree char *name = g_strconcat(class_name, ".", short_name, NULL);

    Method *method = g_new0(Method, 1);
    method->identity = identity;
    method->bytecodes.begin = raw->constant + layout->constant_bytes;
    method->bytecodes.end = method->bytecodes.begin + raw->code_size;
    method->unplaced = frame_intern_like((Frame){ name, file, signature, .kind = FRAME_COMPILED });
    method->frames = g_ptr_array_new_with_free_func(frame_release_element);
    read_lines(methods, raw->constant, method);
    return method;
}

/* A class of the shared archive has been in its place from the start. */
static bool is_permanent(const Methods *methods, uint64_t class)
{
    const Layout *layout = methods->layout;
    return range_holds(
        (Range){ memory_word(methods->memory, layout->shared_begin), memory_word(methods->memory, layout->shared_end) },
        class);
}

Method *methods_find(Methods *methods, uint64_t address)
{
    void *key = GSIZE_TO_POINTER(address);
    Method *method = g_hash_table_lookup(methods->by_address, key);
    uint32_t epoch = memory_epoch(methods->memory);
    if (method && method->epoch == epoch)
        return method;
    RawMethod raw;
    if (!read_raw(methods, address, &raw))
        return memory_is_gone(methods->memory) ? method : NULL;
    uint64_t identity = hash_mix(hash_mix(raw.constant, raw.pool), raw.code_size);
    identity =
        text_hash(text_hash(identity, raw.name.bytes, raw.name.length), raw.class_name.bytes, raw.class_name.length);
    if (!method || method->identity != identity) {
        if (unloading_followed_sample(methods->unloading) && !is_permanent(methods, raw.class))
            return NULL;
        if (g_hash_table_steal(methods->by_address, key))
            g_ptr_array_add(methods->replaced, method);
        method = method_create(methods, &raw, identity);
        g_hash_table_insert(methods->by_address, key, method);
    }
    method->epoch = epoch;
    return method;
}

static bool symbol_is(const Symbol *symbol, const char *text)
{
    return symbol->length == strlen(text) && memcmp(symbol->bytes, text, symbol->length) == 0;
}

static uint64_t find_vm_class(const Methods *methods, const char *name)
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
    uint64_t pointer = find_vm_class(methods, class_name) + layout->class_methods, array = memory_word(memory, pointer);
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
    for (guint i = 0; i < method->frames->len; i++) {
        Frame *frame = method->frames->pdata[i];
        if (frame->line == line && frame->kind == kind)
            return frame;
    }
    const Frame *model = method->unplaced;
    Frame *frame =
        frame_intern_like((Frame){ model->name, model->file, model->signature, .line = line, .kind = (uint8_t)kind });
    g_ptr_array_add(method->frames, frame);
    return frame;
}
