#include "agent/core/novelty.h"

#include "agent/core/system.h"

#include <stdatomic.h>

enum { SHAPES = 1 << 16, WORD_BITS = 64, FULL = SHAPES / 8 };

static _Atomic uint64_t seen[SHAPES / WORD_BITS];
static _Atomic uint32_t seen_count;
static _Atomic bool noticed;

void novelty_prefetch_sigsafe(void)
{
    for (size_t at = 0; at < sizeof seen; at += SMALLEST_PAGE / 2)
        __builtin_prefetch((const char *)seen + at);
}

void novelty_note_sigsafe(uint64_t stack_bytes, uint64_t place)
{
    uint64_t shape = random_next_sigsafe(&(uint64_t){ stack_bytes << 44 ^ place }) % SHAPES;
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
