/* Samples what libraries take from malloc and its family. */
#include "agent/core/source_type.h"
#include "agent/native/blocks.h"
#include "agent/native/hook_capture.h"
#include "agent/native/imports.h"

#include <errno.h>
#include <malloc.h>
#include <stdlib.h>

#define REAL(name) (call_counts_add(HOOKED_##name), (__typeof__(name) *)real_functions[HOOKED_##name])

static Blocks blocks;

__attribute__((noinline)) static void sample(void *block, size_t bytes)
{
    if (!state_enter_sigsafe())
        return;
    int error_number = errno;
    blocks_sample(&blocks, (uintptr_t)block, bytes, hook_capture, NULL);
    errno = error_number;
    state_leave_sigsafe();
}

static inline void *note_block(void *block, size_t bytes)
{
    /* If it is there, it was freed through a pointer to the real function. */
    blocks_forget(&blocks, (uintptr_t)block);
    if (blocks_want(&blocks, bytes) && block)
        sample(block, bytes);
    return block;
}

static void hooked_free(void *block)
{
    blocks_forget(&blocks, (uintptr_t)block);
    REAL(free)(block);
}

static void *hooked_realloc(void *block, size_t bytes)
{
    uintptr_t address = (uintptr_t)block;
    LiveObject old = blocks_forget(&blocks, address);
    void *moved = REAL(realloc)(block, bytes);
    if (!moved && bytes > 0)
        blocks_put_back(&blocks, address, old);
    return note_block(moved, bytes);
}

static void *hooked_malloc(size_t bytes)
{
    return note_block(REAL(malloc)(bytes), bytes);
}

static void *hooked_calloc(size_t count, size_t bytes)
{
    return note_block(REAL(calloc)(count, bytes), count * bytes);
}

static int hooked_posix_memalign(void **block, size_t alignment, size_t bytes)
{
    int result = REAL(posix_memalign)(block, alignment, bytes);
    note_block(result == 0 ? *block : NULL, bytes);
    return result;
}

static void *hooked_aligned_alloc(size_t alignment, size_t bytes)
{
    return note_block(REAL(aligned_alloc)(alignment, bytes), bytes);
}

static void *hooked_memalign(size_t alignment, size_t bytes)
{
    return note_block(REAL(memalign)(alignment, bytes), bytes);
}

static void prepare(JNIEnv *jni)
{
    (void)jni;
    call_counts_restart();
}

/* Sampling is on only while every free is seen. */
static uint32_t switch_to(JNIEnv *jni, bool on)
{
#define HOOK(name) [HOOKED_##name] = (AnyFunction *)hooked_##name,
    static AnyFunction *const hooks[HOOKED_FUNCTIONS] = { MEMORY_FUNCTIONS(HOOK) };
    (void)jni;
    if (!on)
        blocks_switch(&blocks, SOURCE_NATIVEMEM, false);
    uint32_t state = imports_switch(HOOKED_free, FIRST_HOOKED_LOCK, on ? hooks : NULL);
    blocks_switch(&blocks, SOURCE_NATIVEMEM, state == SOURCE_STATE_ON);
    return state;
}

/* This serves the hooks of locks too. */
static bool maintain(JNIEnv *jni)
{
    (void)jni;
    static bool had_hooks;
    bool has_hooks = imports_catch_up();
    if (has_hooks || had_hooks)
        call_counts_report();
    had_hooks = has_hooks;
    return blocks_maintain(&blocks) || has_hooks;
}

const SourceType nativemem_source = { .prepare = prepare, .switch_to = switch_to, .maintain = maintain };
