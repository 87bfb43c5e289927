#include "agent/core/novelty.h"

#include "agent/core/frame_buffer.h"
#include "agent/core/system.h"

#include <stdatomic.h>

/* Each wake-up spends the first of these, and they may run ahead of the clock by the second. */
#define NOVELTY_SPACING (400 * MILLISECOND)
#define NOVELTY_BURST (20 * SECOND)

enum { SHAPES = 1 << 16, WORD_BITS = 64, FULL = SHAPES / 8 };

static _Atomic uint64_t seen[SHAPES / WORD_BITS];
static _Atomic uint32_t seen_count;
static _Atomic uint64_t noticed_until; /* a position in the frame buffer */
static _Atomic uint64_t spent_until;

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
    for (uint64_t old = noticed_until, head = frame_buffer.head;
         old < head && !atomic_compare_exchange_weak(&noticed_until, &old, head);)
        continue;
}

static void forget_shapes(void)
{
    for (uint32_t i = 0; i < SHAPES / WORD_BITS; i++)
        atomic_store_explicit(&seen[i], 0, memory_order_relaxed);
    seen_count = 0;
}

bool novelty_take(uint64_t now)
{
    if (seen_count > FULL)
        forget_shapes();
    if (noticed_until <= frame_buffer.control->tail || now + NOVELTY_BURST < spent_until)
        return false;
    spent_until = larger(spent_until, now) + NOVELTY_SPACING;
    return true;
}

bool novelty_is_constant(uint64_t now)
{
    return now + NOVELTY_BURST / 2 < spent_until;
}

void novelty_forget(void)
{
    forget_shapes();
    noticed_until = spent_until = 0;
}
