#include "agent/core/novelty.h"

#include "agent/core/system.h"

#include <stdatomic.h>

enum { SHAPES = 1 << 16, WORD_BITS = 64, FULL = SHAPES / 8 };

static _Atomic uint64_t seen[SHAPES / WORD_BITS];
static _Atomic uint32_t seen_count;
static _Atomic bool noticed;

uint32_t novelty_shape_sigsafe(uint64_t stack_bytes, uint64_t place)
{
    uint32_t shape = random_next_sigsafe(&(uint64_t){ stack_bytes << 44 ^ place }) % SHAPES;
    __builtin_prefetch(&seen[shape / WORD_BITS]);
    return shape;
}

void novelty_note_sigsafe(uint32_t shape)
{
    uint64_t bit = (uint64_t)1 << shape % WORD_BITS;
    if (seen[shape / WORD_BITS] & bit)
        return;
    seen[shape / WORD_BITS] |= bit;
    seen_count++;
    noticed = true;
}

bool novelty_take(void)
{
    if (seen_count > FULL)
        novelty_forget();
    return noticed && atomic_exchange(&noticed, false);
}

void novelty_forget(void)
{
    for (uint32_t i = 0; i < SHAPES / WORD_BITS; i++)
        atomic_store_explicit(&seen[i], 0, memory_order_relaxed);
    seen_count = 0;
}
