/* Samples the memory that Java code takes through Unsafe: direct buffers, Netty's pools, and foreign memory's arenas.
 */
#include "agent/core/java_threads.h"
#include "agent/core/source_type.h"
#include "agent/core/unsafe_methods.h"
#include "agent/native/blocks.h"

typedef void JNICALL FreeFunction(JNIEnv *jni, jobject unsafe, jlong address);
typedef jlong JNICALL ReallocateFunction(JNIEnv *jni, jobject unsafe, jlong address, jlong bytes);
typedef jlong JNICALL AllocateFunction(JNIEnv *jni, jobject unsafe, jlong bytes);

static FreeFunction free_memory;
static ReallocateFunction reallocate_memory;
static AllocateFunction allocate_memory;

static UnsafeWrapper freeing = { UNSAFE_FREE, "(J)V", (AnyFunction *)free_memory };
static UnsafeWrapper reallocating = { UNSAFE_REALLOCATE, "(JJ)J", (AnyFunction *)reallocate_memory };
static UnsafeWrapper allocating = { UNSAFE_ALLOCATE, "(J)J", (AnyFunction *)allocate_memory };
static Blocks blocks;

static void capture(const SampleFacts *facts, void *slot)
{
    capture_caller_sigsafe(slot, facts);
}

static jlong note_block(JNIEnv *jni, jlong address, jlong bytes)
{
    /* If it is there, native code has freed it. */
    blocks_forget(&blocks, (uintptr_t)address);
    if (!address || !blocks_want(&blocks, (uint64_t)bytes) || !state_knows_threads() || !state_enter_sigsafe())
        return address;
    ThreadSlot *slot = java_threads_self(jni);
    if (slot)
        blocks_sample(&blocks, (uintptr_t)address, (uint64_t)bytes, capture, slot);
    state_leave_sigsafe();
    return address;
}

static void JNICALL free_memory(JNIEnv *jni, jobject unsafe, jlong address)
{
    blocks_forget(&blocks, (uintptr_t)address);
    ((FreeFunction *)freeing.original)(jni, unsafe, address);
}

static jlong JNICALL reallocate_memory(JNIEnv *jni, jobject unsafe, jlong address, jlong bytes)
{
    LiveObject old = blocks_forget(&blocks, (uintptr_t)address);
    jlong moved = ((ReallocateFunction *)reallocating.original)(jni, unsafe, address, bytes);
    if (!moved && bytes != 0)
        blocks_put_back(&blocks, (uintptr_t)address, old);
    return note_block(jni, moved, bytes);
}

static jlong JNICALL allocate_memory(JNIEnv *jni, jobject unsafe, jlong bytes)
{
    return note_block(jni, ((AllocateFunction *)allocating.original)(jni, unsafe, bytes), bytes);
}

static uint32_t switch_to(JNIEnv *jni, bool on)
{
    uint32_t state = on ? unsafe_wrap(jni, &freeing) : SOURCE_STATE_OFF;
    state = state == SOURCE_STATE_ON ? unsafe_wrap(jni, &reallocating) : state;
    state = state == SOURCE_STATE_ON ? unsafe_wrap(jni, &allocating) : state;
    blocks_switch(&blocks, SOURCE_OFFHEAP, state == SOURCE_STATE_ON);
    return state;
}

static bool maintain(JNIEnv *jni)
{
    (void)jni;
    return blocks_maintain(&blocks);
}

const SourceType offheap_source = { .needs_environment = true, .switch_to = switch_to, .maintain = maintain };
