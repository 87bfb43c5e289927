#include "agent/events/sample_distance.h"

#include "agent/core/state.h"
#include "agent/core/system.h"

#include <string.h>

#define LN_2 0.6931471805599453

enum {
    /* A word could hold a small number by chance, and any number if it is tried often enough. */
    SHORTEST_PROOF = 256,
    MOST_MISSES = 64,
    FRACTION_BITS = 52,
    EXPONENT_BIAS = 1023,
    HOTSPOT_DRAW_BITS = 26,
    HOTSPOT_TABLE_BITS = 10,
};

static _Atomic uint32_t proven_offset, misses;

static double with_bits(double x, uint64_t kept, uint64_t added)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    bits = (bits & kept) | added;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* With no libm: the exponent gives the most, and a series the rest. */
static double natural_log(double x)
{
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    double mantissa = with_bits(x, (UINT64_C(1) << FRACTION_BITS) - 1, (uint64_t)EXPONENT_BIAS << FRACTION_BITS);
    double ratio = (mantissa - 1) / (mantissa + 1), power = 2 * ratio, sum = 0;
    for (int odd = 1; odd < 24; odd += 2) {
        sum += power / odd;
        power *= ratio * ratio;
    }
    return sum + ((int)(bits >> FRACTION_BITS) - EXPONENT_BIAS) * LN_2;
}

/* The exponential distance for a number drawn evenly from 1 to 2^bits. */
static uint64_t distance_of(double drawn, int bits, uint64_t interval)
{
    double intervals = bits * LN_2 - natural_log(drawn);
    return 1 + (intervals > 0 ? (uint64_t)(intervals * (double)interval) : 0);
}

static bool is_close(uint64_t a, uint64_t b)
{
    return a - b + 1 <= 2;
}

/* HotSpot takes one step of drand48 from the word's address, and looks its logarithm up in a table. */
static bool is_first_draw(uint64_t distance, uintptr_t address, uint64_t interval)
{
    uint64_t state = ((uint32_t)address * UINT64_C(0x5deece66d) + 0xb) << 16;
    double drawn = (double)(state >> (64 - HOTSPOT_DRAW_BITS)) + 1;
    uint64_t row = UINT64_C(1) << (FRACTION_BITS - HOTSPOT_TABLE_BITS);
    double middle_of_row = with_bits(drawn, -row, row / 2);
    /* JDK 11 fills the table only when an agent first asks for samples. */
    double without_table = with_bits(drawn, UINT64_MAX << FRACTION_BITS, 0);
    return is_close(distance, distance_of(middle_of_row, HOTSPOT_DRAW_BITS, interval)) ||
           is_close(distance, distance_of(without_table, HOTSPOT_DRAW_BITS, interval));
}

void sample_distance_prove(uintptr_t java_thread, uint64_t interval)
{
    uint32_t offset = agent.layout.sample_distance;
    if (!offset || offset == proven_offset || misses >= MOST_MISSES)
        return;
    uint64_t distance = kernel_word_sigsafe(java_thread + offset);
    if (!is_first_draw(distance, java_thread + offset, interval))
        misses++;
    else if (distance >= SHORTEST_PROOF)
        proven_offset = offset;
}

void sample_distance_redraw(uintptr_t java_thread, uint64_t interval, uint64_t *random)
{
    uint32_t offset = proven_offset;
    if (!offset)
        return;
    double drawn = (double)(random_next_sigsafe(random) >> (64 - FRACTION_BITS)) + 1;
    *(uint64_t *)(java_thread + offset) = distance_of(drawn, FRACTION_BITS, interval);
}
