#include "agent/native/blocks.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/system.h"

#include <unistd.h>

/* Each block in a report costs the sidecar a tenth of a microsecond. */
#define REPORT_SPACING_PER_BLOCK (MILLISECOND / 2)

enum { USUAL_LIMIT = 2048 };

/* A mere multiplication would crowd evenly spaced blocks of some sizes into a few buckets. */
static uint32_t first_place(uintptr_t address)
{
    return spread_bits(random_next_sigsafe(&(uint64_t){ address }), BUCKET_BITS) * BUCKET_PLACES;
}

/* The place in the address's bucket that has that content, or BLOCK_PLACES. */
static uint32_t find(const Blocks *blocks, uintptr_t address, uintptr_t content)
{
    for (uint32_t first = first_place(address), place = first; place < first + BUCKET_PLACES; place++)
        if (atomic_load_explicit(&blocks->addresses[place], memory_order_relaxed) == content)
            return place;
    return BLOCK_PLACES;
}

static void remove_at(Blocks *blocks, uint32_t place)
{
    blocks->filter[spread_bits(atomic_exchange(&blocks->addresses[place], 0), FILTER_BITS)]--;
    blocks->count--;
    blocks->has_changed = true;
}

/* Keeps a light block with a chance of its weight in the least, and makes up for the others. */
static bool survives(Blocks *blocks, LiveObject *block)
{
    if (block->weight >= blocks->least_weight)
        return true;
    if (random_next_sigsafe(&blocks->random) % blocks->least_weight >= block->weight)
        return false;
    block->count = random_round_sigsafe(&blocks->random,
                                        (double)block->count * (double)blocks->least_weight / (double)block->weight);
    block->weight = blocks->least_weight;
    return true;
}

static void thin(Blocks *blocks)
{
    blocks->least_weight = 2 * larger(blocks->least_weight, larger(blocks->interval, 1));
    for (uint32_t place = 0; place < BLOCK_PLACES; place++)
        if (blocks->addresses[place] && !survives(blocks, &blocks->blocks[place]))
            remove_at(blocks, place);
}

static void insert(Blocks *blocks, uintptr_t address, LiveObject block)
{
    while (blocks->count >= blocks->limit)
        thin(blocks);
    uint32_t place = find(blocks, address, 0);
    blocks->has_changed = true;
    if (place == BLOCK_PLACES || !survives(blocks, &block)) /* a full bucket loses one block in 5,000 */
        return;
    blocks->blocks[place] = block;
    blocks->addresses[place] = address;
    blocks->filter[spread_bits(address, FILTER_BITS)]++;
    blocks->count++;
}

/* In a child that has been forked, the mutex may be held by a thread that is not there. */
static bool lock(Blocks *blocks)
{
    return getpid() == blocks->pid && pthread_mutex_lock(&blocks->mutex) == 0;
}

/* A report lists every block whose sample came before it, so the two are written under one hold of the mutex. */
void blocks_sample(Blocks *blocks, uintptr_t address, uint64_t bytes, BlockCapture *capture, void *context)
{
    uint64_t entered = now_sigsafe();
    if (!lock(blocks))
        return;
    if (blocks->interval) {
        uint64_t weight = larger(bytes, blocks->interval);
        LiveObject block = { ++blocks->last_id, random_round_sigsafe(&blocks->random, (double)weight / (double)bytes),
                             weight };
        capture(&(SampleFacts){ blocks->source, .count = block.count, .weight = weight, .object_id = block.id },
                context);
        insert(blocks, address, block);
    }
    pthread_mutex_unlock(&blocks->mutex);
    frame_buffer_count_time_sigsafe(blocks->source, entered);
}

LiveObject blocks_remove(Blocks *blocks, uintptr_t address)
{
    LiveObject block = { 0 };
    uint32_t place = address ? find(blocks, address, address) : BLOCK_PLACES;
    if (place == BLOCK_PLACES || !lock(blocks))
        return block;
    if (blocks->addresses[place] == address) {
        block = blocks->blocks[place];
        remove_at(blocks, place);
    }
    pthread_mutex_unlock(&blocks->mutex);
    return block;
}

void blocks_put_back(Blocks *blocks, uintptr_t address, LiveObject block)
{
    if (!block.id || !lock(blocks))
        return;
    if (blocks->interval)
        insert(blocks, address, block);
    pthread_mutex_unlock(&blocks->mutex);
}

void blocks_switch(Blocks *blocks, Source source, bool on)
{
    pthread_mutex_lock(&blocks->mutex);
    if (on && !blocks->interval) {
        blocks->source = source;
        blocks->pid = getpid();
        blocks->limit = (uint32_t)smaller(USUAL_LIMIT, frame_buffer.capacity / 8 / sizeof(LiveObject));
        blocks->least_weight = 0;
        blocks->random = now_sigsafe();
        blocks->has_changed = true;
    }
    blocks->interval = on ? larger(agent.intervals[source], 1) : 0;
    for (uint32_t place = 0; !on && blocks->count > 0; place++)
        if (blocks->addresses[place])
            remove_at(blocks, place);
    pthread_mutex_unlock(&blocks->mutex);
}

static bool report(const Blocks *blocks)
{
    LiveObjectsRecord *record =
        frame_buffer_reserve_sigsafe(RECORD_LIVE_OBJECTS, sizeof *record, blocks->count * sizeof(LiveObject));
    if (!record)
        return false;
    record->source = blocks->source;
    record->last_id = blocks->last_id;
    record->collected_id = UINT64_MAX;
    LiveObject *listed = (LiveObject *)(record + 1);
    for (uint32_t place = 0, count = 0; count < blocks->count; place++)
        if (blocks->addresses[place])
            listed[count++] = blocks->blocks[place];
    frame_buffer_finish_sigsafe(record, CELL_COMMITTED);
    return true;
}

bool blocks_maintain(Blocks *blocks)
{
    if (!blocks->interval || !blocks->has_changed)
        return false;
    uint64_t now = now_sigsafe();
    pthread_mutex_lock(&blocks->mutex);
    if (now - blocks->reported_at >= blocks->count * REPORT_SPACING_PER_BLOCK && report(blocks)) {
        blocks->reported_at = now;
        blocks->has_changed = false;
        blocks->least_weight = blocks->count < blocks->limit / 4 ? blocks->least_weight / 2 : blocks->least_weight;
    }
    pthread_mutex_unlock(&blocks->mutex);
    return true;
}
