/* blocks.h: samples blocks of memory by their bytes, and keeps those that have not been freed. A block is sampled with
 * a chance of its size in the interval, and then weighs the larger of the two. Threads: any. Most calls only read a
 * byte; the others take the table's mutex, under which nothing allocates. A child that has been forked passes through.
 * Memory: 600 KiB of address space, touched as it fills. Past 2,048 blocks, the small ones are thinned. */
#pragma once
#include "agent/core/capture.h"
#include "agent/core/state.h"
#include "agent/native/call_counts.h"

enum { FILTER_BITS = 16, BUCKET_BITS = 11, BUCKET_PLACES = 8, BLOCK_PLACES = BUCKET_PLACES << BUCKET_BITS };

typedef struct {
    _Atomic uint64_t interval; /* 0 while it is off */
    Source source;
    pid_t pid;
    pthread_mutex_t mutex;
    uint32_t count, limit;
    uint64_t last_id, least_weight, random, reported_at;
    _Atomic bool has_changed;
    _Alignas(64) _Atomic uint8_t filter[1 << FILTER_BITS]; /* how many of the addresses have that hash */
    _Atomic uintptr_t addresses[BLOCK_PLACES];
    LiveObject blocks[BLOCK_PLACES];
} Blocks;

/* Writes the calling thread's sample. context is what blocks_sample() was given. */
typedef void BlockCapture(const SampleFacts *facts, void *context);

static inline bool blocks_want(Blocks *blocks, uint64_t bytes)
{
    uint64_t interval = atomic_load_explicit(&blocks->interval, memory_order_relaxed);
    return interval && caller_draws(bytes, interval);
}

/* Call it between state_enter_sigsafe() and state_leave_sigsafe(). */
void blocks_sample(Blocks *blocks, uintptr_t address, uint64_t bytes, BlockCapture *capture, void *context);

/* Both return the block, with an id of 0 if it was not sampled. Call them before the memory is given back. */
LiveObject blocks_remove(Blocks *blocks, uintptr_t address);

static inline LiveObject blocks_forget(Blocks *blocks, uintptr_t address)
{
    return atomic_load_explicit(&blocks->filter[spread_bits(address, FILTER_BITS)], memory_order_relaxed)
               ? blocks_remove(blocks, address)
               : (LiveObject){ 0 };
}

/* For when a reallocation has failed. */
void blocks_put_back(Blocks *blocks, uintptr_t address, LiveObject block);

/* For the worker. The second reports the blocks if they have changed, and returns whether to come again soon. */
void blocks_switch(Blocks *blocks, Source source, bool on);
bool blocks_maintain(Blocks *blocks);
