#include "hotspot/objects.h"

#include "hotspot/vm_facts.h"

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
             chunk = present(layout->thread_running_handle)
                         ? methods_find_vm_class(vm->methods, "jdk/internal/vm/StackChunk")
                         : 0;
    HeapLayout heap = {
        .narrow_base = memory_word(vm->memory, layout->reference_base),
        .is_narrow = has_flag(vm, "UseCompressedOops"),
        .narrow_shift = (uint32_t)memory_int(vm->memory, layout->reference_shift),
        .collecting = collector + layout->collector_is_active,
        .collections = collector + layout->collector_collections,
        .chunk_frames = chunk ? instance_bytes(memory_int(vm->memory, chunk + layout->class_shape)) : 0,
        .array_length =
            has_flag(vm, "UseCompactObjectHeaders") ? MARK_BYTES : array_length_offset(has_narrow_classes(vm)),
    };
    if (!has_flag(vm, "UseZGC"))
        return heap;
    describe_zgc(vm, &heap);
    return heap.stale_bits ? heap : (HeapLayout){ 0 };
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
