/* heap_reading.h: reads Java objects from outside the JVM's rules, through the kernel. A collector may move them at any
 * time, so what was read holds only if the heap has been still since a moment before. Signal-safe. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { OBJECT_COPY_BYTES = 384 };

typedef struct {
    uint64_t stale_bits;
    uint32_t collections;
    bool is_collecting;
} HeapMoment;

typedef struct {
    uintptr_t address; /* 0 for null */
    bool is_stale;     /* its object may have moved, and only the collector knows where to */
} Reference;

/* The first bytes of an object. */
typedef struct {
    _Alignas(uint64_t) uint8_t bytes[OBJECT_COPY_BYTES];
} ObjectCopy;

/* Whether the layout's addresses can be read. The rest needs that. */
bool heap_layout_is_readable_sigsafe(void);
HeapMoment heap_moment_sigsafe(void);
bool heap_is_still_sigsafe(HeapMoment since);
Reference heap_handle_sigsafe(uint64_t content);
Reference heap_field_sigsafe(const ObjectCopy *object, uint32_t offset);
/* Fails if that is not the present copy of an object. */
bool heap_read_sigsafe(Reference reference, ObjectCopy *object, size_t bytes);

/* A local reference of JNI holds its object's plain address, which stands while the heap is still. */
static inline Reference reference_of_local(const void *local)
{
    return (Reference){ local ? *(const volatile uintptr_t *)local : 0 };
}

static inline uint64_t heap_number(const ObjectCopy *object, uint32_t offset, size_t bytes)
{
    uint64_t number = 0;
    __builtin_memcpy(&number, object->bytes + offset, bytes);
    return number;
}
