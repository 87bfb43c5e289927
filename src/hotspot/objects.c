#include "hotspot/objects.h"

#include "hotspot/stream.h"
#include "hotspot/vm_facts.h"

#define CHUNK_CLASS "jdk/internal/vm/StackChunk"

/* A class's shape is an instance's size if it is positive. Otherwise its bytes describe an array. */
enum { SLOW_PATH_BIT = 1, ARRAY_HEADER_SHIFT = 16, LARGEST_ELEMENT_SHIFT = 3, LARGEST_INSTANCE = 1 << 20 };
enum { MARK_BYTES = 8, OBJECT_ALIGNMENT = 8, COMPACT_CLASS_SHIFT = 42 };

static bool has_flag(Hotspot *vm, const char *name)
{
    return vm_flag(vm->memory, &vm->layout, name).value;
}

static uint32_t instance_bytes(int32_t shape)
{
    return shape > 0 && shape < LARGEST_INSTANCE ? (uint32_t)shape & ~(uint32_t)SLOW_PATH_BIT : 0;
}

/* Generational ZGC keeps its marks below the address. On x86-64 the address starts after the one that is set. */
static void describe_zgc(Hotspot *vm, HeapLayout *heap)
{
    const Layout *layout = &vm->layout;
    if (present(layout->old_zgc) && !has_flag(vm, "ZGenerational")) {
        heap->stale_bits =
            memory_word(vm->memory, memory_word(vm->memory, layout->old_zgc) + layout->old_zgc_stale_bits);
        return;
    }
    heap->stale_bits = memory_word(vm->memory, memory_word(vm->memory, layout->zgc) + layout->zgc_stale_bits);
#ifdef __aarch64__
    heap->shift = 16;
#else
    heap->marks = 0xf000;
#endif
}

static uint32_t array_length_offset(bool has_narrow_class)
{
    return MARK_BYTES + (has_narrow_class ? sizeof(uint32_t) : sizeof(uint64_t));
}

/* Releases that have no choice have no flag. */
static bool has_narrow_classes(Hotspot *vm)
{
    BooleanFlag flag = vm_flag(vm->memory, &vm->layout, "UseCompressedClassPointers");
    return flag.value || !flag.address;
}

HeapLayout objects_heap_layout(Hotspot *vm)
{
    const Layout *layout = &vm->layout;
    uint64_t collector = memory_word(vm->memory, layout->collector),
             chunk = present(layout->thread_running_handle) ? methods_find_vm_class(vm->methods, CHUNK_CLASS) : 0;
    bool is_compact = has_flag(vm, "UseCompactObjectHeaders"), is_narrow = has_narrow_classes(vm);
    HeapLayout heap = {
        .narrow_base = memory_word(vm->memory, layout->reference_base),
        .is_narrow = has_flag(vm, "UseCompressedOops"),
        .narrow_shift = (uint32_t)memory_int(vm->memory, layout->reference_shift),
        .collecting = collector + layout->collector_is_active,
        .collections = collector + layout->collector_collections,
        .chunk_frames = chunk ? instance_bytes(memory_int(vm->memory, chunk + layout->class_shape)) : 0,
        .array_length = is_compact ? MARK_BYTES : array_length_offset(is_narrow),
        .class_word = is_compact ? 0 : MARK_BYTES,
        .class_bits = is_compact  ? UINT64_MAX << COMPACT_CLASS_SHIFT
                      : is_narrow ? UINT32_MAX
                                  : UINT64_MAX,
    };
    if (!has_flag(vm, "UseZGC"))
        return heap;
    describe_zgc(vm, &heap);
    return heap.stale_bits ? heap : (HeapLayout){ 0 };
}

static bool is_vm_symbol(Hotspot *vm, uint32_t index, const char *text)
{
    uint64_t symbol = memory_word(vm->memory, vm->layout.vm_symbols + index * sizeof symbol);
    g_autofree char *own = memory_string(vm->memory, symbol + vm->layout.symbol_body, strlen(text));
    return field_value(vm->memory, symbol, vm->layout.symbol_length) == strlen(text) && g_strcmp0(own, text) == 0;
}

/* The JVM adds such fields to a class by itself, and only its own list of the fields has them. */
static uint32_t find_injected_field(Hotspot *vm, uint64_t class, const char *name)
{
    enum { FIELD_LIMIT = 64, HAS_VALUE = 1, IS_INJECTED = 2, IS_GENERIC = 4, IS_CONTENDED = 16 };
    const Layout *layout = &vm->layout;
    Stream stream = stream_at(vm->memory, layout,
                              memory_word(vm->memory, class + layout->zero_free_streams) + layout->byte_array_data);
    uint32_t count = stream_unsigned(&stream);
    count += stream_unsigned(&stream);
    for (uint32_t i = 0; i < MIN(count, FIELD_LIMIT) && !stream.failed; i++) {
        uint32_t name_index = stream_unsigned(&stream);
        stream_unsigned(&stream); /* its type */
        uint32_t offset = stream_unsigned(&stream);
        stream_unsigned(&stream); /* its modifiers */
        uint32_t flags = stream_unsigned(&stream);
        for (int more = __builtin_popcount(flags & (HAS_VALUE | IS_GENERIC | IS_CONTENDED)); more > 0; more--)
            stream_unsigned(&stream);
        if ((flags & IS_INJECTED) && is_vm_symbol(vm, name_index, name))
            return offset;
    }
    return 0;
}

uint32_t objects_frozen_lock_count(Hotspot *vm)
{
    return present(vm->layout.thread_running_id)
               ? find_injected_field(vm, methods_find_vm_class(vm->methods, CHUNK_CLASS), "lockStackSize")
               : 0;
}

ClassEncoding objects_class_encoding(Hotspot *vm)
{
    return (ClassEncoding){ memory_word(vm->memory, vm->layout.class_base),
                            (uint32_t)memory_int(vm->memory, vm->layout.class_shift) % 32, has_narrow_classes(vm),
                            has_flag(vm, "UseCompactObjectHeaders") };
}

static int64_t array_bytes(int32_t shape, uint32_t length)
{
    uint8_t header = (uint8_t)(shape >> ARRAY_HEADER_SHIFT), element_shift = (uint8_t)shape;
    int64_t bytes = element_shift <= LARGEST_ELEMENT_SHIFT ? header + ((int64_t)length << element_shift) : 0;
    return (bytes + OBJECT_ALIGNMENT - 1) / OBJECT_ALIGNMENT * OBJECT_ALIGNMENT;
}

char *objects_read_header(Hotspot *vm, ClassEncoding encoding, const uint64_t header[OBJECT_HEADER_WORDS],
                          int64_t *bytes)
{
    const Layout *layout = &vm->layout;
    uint64_t word = encoding.is_compact  ? header[0] >> COMPACT_CLASS_SHIFT
                    : encoding.is_narrow ? (uint32_t)header[1]
                                         : header[1];
    uint64_t class = encoding.is_narrow ? encoding.base + (word << encoding.shift) : word;
    uint32_t length;
    memcpy(&length, (const char *)header + (encoding.is_compact ? MARK_BYTES : array_length_offset(encoding.is_narrow)),
           sizeof length);
    int32_t shape = word ? memory_int(vm->memory, class + layout->class_shape) : 0;
    *bytes = shape < 0 ? array_bytes(shape, length) : instance_bytes(shape);
    uint64_t symbol = *bytes ? memory_word(vm->memory, class + layout->class_name) : 0;
    char name[CLASS_NAME_LIMIT] = "";
    size_t name_bytes = symbol ? field_value(vm->memory, symbol, layout->symbol_length) : 0;
    if (name_bytes == 0 || name_bytes >= sizeof name ||
        !memory_read(vm->memory, symbol + layout->symbol_body, name, name_bytes) || (shape < 0) != (*name == '['))
        return NULL;
    return shape < 0 ? g_strdup(name) : g_strconcat("L", name, ";", NULL);
}
